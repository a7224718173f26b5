"""One repair: examine the file, write what is sound, and examine the result."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import count
from typing import BinaryIO, NamedTuple

from perfconform.files.perf_versions.answer import Examination
from perfconform.files.perf_versions.catalog import Target
from perfconform.files.repair.changes import Change, Changes
from perfconform.files.repair.rewrite import SECTION_RECORDS, Rewrite
from perfconform.files.repair.sections import faulty_features
from perfconform.files.repair.sieve import ORDER
from perfconform.perfdata import DecompressionLimitError, FormatError, Place
from perfconform.perfdata.damage import CUT_SHORT
from perfconform.perfdata.source import WINDOW
from perfconform.perfdata.store import File, Store
from perfconform.results.rule import Finding


class CannotRepair(Exception):
    """No file can be written that conforms and that the chosen perf reads."""


class Repaired(NamedTuple):
    changes: list[Change]
    result: Examination


def repair_file(
    file: File, out: BinaryIO, target: Target | None = None, max_decompressed: int | None = None
) -> Repaired:
    """`out` is a file that can be read and sought. After an exception it holds nothing of use."""
    with _rereadable(file) as source:
        before = Examination(_rewound(source), max_decompressed)
        if before.report.incomplete:
            raise DecompressionLimitError(before.report.incomplete)
        if not before.report.summary:
            raise _nothing(before.faults)
        keep_rounds, faulty = True, faulty_features(before)
        for mendable in "build_id", "tracing_data":
            faulty.pop(mendable, None)
        # What is wrong may show only once the rest is mended. Each try leaves out more.
        while True:
            changes = Changes()
            out.seek(0)
            out.truncate()
            on_damage = partial(_note, changes)
            store = Store(
                _rewound(source), on_damage, single_pass=False, max_decompressed=max_decompressed
            )
            with closing(store):
                if store.compression:
                    changes.note(
                        "rebuilt", "the file, unpacked", f"perf reads no {store.compression}"
                    )
                if not before.faults and store.mode != "directory" and _suits(before, target):
                    _copy(store, out)
                    unpacked = (
                        Examination(_rewound(out), max_decompressed) if store.compression else None
                    )
                    return Repaired(list(changes), unpacked or before)
                Rewrite(store, before, target, max_decompressed, changes).write(
                    out, keep_rounds, faulty
                )
            after = Examination(_rewound(out))
            late, more = ORDER in after.faults, faulty_features(after)
            if not (late and keep_rounds) and more.keys() <= faulty.keys():
                break
            keep_rounds, faulty = keep_rounds and not late, more | faulty
    if before.faults and after.report.counts.keys() <= set(SECTION_RECORDS):
        raise _nothing(before.faults)
    if after.faults:
        raise _nothing(before.faults if "attr.present" in after.faults else after.faults)
    if target and (obstacles := after.answer(target).obstacles):
        perf, obstacle = obstacles[0]
        raise CannotRepair(f"it cannot be carried over to {perf}: {obstacle.reason}")
    if before.faults and not [*changes]:
        changes.note("rebuilt", "the file's layout", next(iter(before.faults.values())).message)
    return Repaired(list(changes), after)


def _nothing(faults: dict[str, Finding]) -> CannotRepair:
    """A broken feature may come first in the file, and is never the cause."""
    in_order = sorted(faults.items(), key=lambda fault: fault[0].startswith("feature."))
    causes = (f": {finding.message} ({rule})" for rule, finding in in_order)
    return CannotRepair("nothing can be saved" + next(causes, ""))


def _suits(examination: Examination, target: Target | None) -> bool:
    """Whether that perf reads it as it is, once any compression of the whole file is undone."""
    if not target:
        return True
    answer = examination.answer(target)
    return not answer.misread and all(found.trait == "packed" for _, found in answer.obstacles)


def _copy(store: Store, out: BinaryIO) -> None:
    for at in count(0, WINDOW):
        if not out.write(store.read(Place(at), WINDOW)):
            break


def _note(changes: Changes, damage: FormatError) -> None:
    """For what is lost before the records are reached."""
    if damage.rule == "compressed.file":
        warning = "" if damage.cause == CUT_SHORT else "; what came before may be wrong too"
        changes.note("dropped", "the end of the compressed file", damage.message + warning)
    elif damage.rule == "file.stray-text" and damage.skipped:
        changes.count("dropped", damage.skipped.size or 0, "byte", "text before the header")


@contextmanager
def _rereadable(file: File) -> Iterator[File]:
    """A repair takes several passes, so a stream is copied aside."""
    if not isinstance(file, str | os.PathLike):
        with tempfile.TemporaryFile() as aside:
            shutil.copyfileobj(file, aside, WINDOW)
            yield aside
    elif os.path.isfile(file) or os.path.isdir(file):
        yield file
    else:
        with open(file, "rb") as stream, _rereadable(stream) as copy:
            yield copy


def _rewound(file: File) -> File:
    if not isinstance(file, str | os.PathLike):
        file.flush()
        file.seek(0)
    return file
