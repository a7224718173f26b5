"""The adapter for autofdo. Its `sample_merger` counts the samples at each offset of one file."""

import gzip
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from perfconform.common import process
from perfconform.common.process import Ending
from perfconform.readers.adapters.base import ROOT, Reading
from perfconform.readers.protocol import Declaration, Line, ProtocolError, Trait

PROGRAM = "sample_merger"
FIELDS = {"by_place": ("filename", "offset", "samples")}
TRAITS = frozenset({Trait.NO_DIRECTORIES, Trait.NO_COMPRESSION})
CHANGELOG = "share/doc/autofdo/changelog.Debian.gz"
ADDRESS_COUNT = re.compile(r"^([0-9a-f]+):(\d+)$", re.MULTILINE)
"""A range has two addresses before its count, and so has a branch."""
ABSENT_FILE = "opt/demo/server"
"""What it is asked about where a fixture has no ELF file. Most fixtures map this one."""

_CHECKED_HEAP = {"LD_PRELOAD": "libc_malloc_debug.so.0", "MALLOC_CHECK_": "3"}
"""autofdo writes past its buffers on some damage. Unchecked, chance decides whether it crashes."""


@dataclass(frozen=True)
class AutofdoReader:
    executable: str

    def describe(self, timeout: float) -> Declaration:
        return Declaration("autofdo", self._version(), FIELDS, traits=TRAITS)

    def read(self, path: Path, timeout: float) -> Reading:
        root = path.with_name(ROOT)
        files = sorted(file for file in root.rglob("*") if file.is_file()) or [root / ABSENT_FILE]
        lines: list[Line] = []
        outputs: dict[str, bytes] = {}
        for file in files:
            reading = self._count(path, file, timeout)
            lines += reading.lines
            outputs |= {f"{file.name}.{name}": data for name, data in reading.outputs.items()}
            if reading.ending is not Ending.ACCEPTED or reading.garbled:
                break
        return replace(reading, lines=lines, outputs=outputs)

    def _count(self, path: Path, file: Path, timeout: float) -> Reading:
        counts, mapped = path.with_name("counts.txt"), f"/{file.relative_to(path.with_name(ROOT))}"
        counts.unlink(missing_ok=True)
        flags = {"profile": path, "binary": file, "output_file": counts, "logtostderr": 1}
        finished = process.run(
            [self.executable, *(f"--{k}={v}" for k, v in flags.items())],
            timeout,
            os.environ | _CHECKED_HEAP,
        )
        if finished.ending in (Ending.REJECTED, Ending.CRASHED):
            finished = replace(finished, detail=_with_first_error(finished))
        return Reading.of(finished, lambda _: list(_lines(counts, mapped)), counts)

    def _version(self) -> str:
        """The program does not know its version, but a package of it does."""
        try:
            with gzip.open(Path(self.executable).resolve().parents[1] / CHANGELOG) as changelog:
                found = re.match(rb"autofdo \((\d[\d.]*)", changelog.readline())
        except (OSError, EOFError):
            return ""
        return found[1].decode() if found else ""


def _with_first_error(finished: process.Finished) -> str:
    """Its last words are always the same. An unknown record is an error that it gets over."""
    said = re.findall(rb"^E\d+ \S+ +\d+ \S+\] (.*)", finished.stderr, re.MULTILINE)
    fatal = re.findall(
        rb"^(?:F\d+ \S+ +\d+ \S+\]|  what\(\): ) (.*)", finished.stderr, re.MULTILINE
    )
    if re.search(rb"^(malloc|free|realloc)(\(\))?: ", finished.stderr, re.MULTILINE):
        fatal = [b"it corrupted its heap"]  # where that is noticed varies from run to run
    causes = fatal or [line for line in said if not line.startswith(b"Unknown event type")]
    return finished.detail.partition(":")[0] + process.last_words(b"".join(causes[:1]))


def _lines(counts: Path, filename: str) -> Iterator[Line]:
    if not counts.is_file():
        raise ProtocolError(f"{PROGRAM} wrote no counts")
    for offset, samples in ADDRESS_COUNT.findall(counts.read_text(errors="replace")):
        yield {
            "kind": "by_place",
            "filename": filename,
            "offset": f"0x{offset}",
            "samples": samples,
        }
