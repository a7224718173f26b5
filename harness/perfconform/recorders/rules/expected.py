"""The records that the kernel writes for each step, and which stored record is which."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache

from perfconform.common.text import as_text
from perfconform.evidence.conditions import ENTRY_POINT, WORKLOAD
from perfconform.evidence.schema import Act, Mapping
from perfconform.perfdata import Record, RecordType
from perfconform.recorders.rules.maps import DATA, is_wanted
from perfconform.recorders.rules.run import MAPS, Run, is_a
from perfconform.recorders.scenarios.steps.base import STEPS
from perfconform.recorders.scenarios.steps.containers import ByEngine
from perfconform.recorders.scenarios.steps.tasks import Exec

Key = tuple[RecordType, int, int]
"""A record type, the thread that the record is about, and for a map its address."""


@dataclass(frozen=True)
class Due:
    """A record that a step makes the kernel write."""

    act: Act
    required: bool
    mapping: Mapping | None = None


@dataclass(frozen=True)
class Account:
    """The records of one key: those that are due, and those that the file holds."""

    due: list[Due]
    found: list[Record]

    @property
    def required(self) -> list[Due]:
        return [due for due in self.due if due.required]

    @property
    def pairs(self) -> list[tuple[Record, Due]]:
        """Both are in time order. Where the counts leave a doubt, nothing is paired."""
        for due in (self.due, self.required):
            if len(due) == len(self.found):
                return list(zip(self.found, due, strict=True))
        return []


@lru_cache(maxsize=1)
def accounts(run: Run) -> dict[Key, Account]:
    """An account for everything that is due or found for an actor."""
    books: dict[Key, Account] = defaultdict(lambda: Account([], []))
    for act in run.evidence.acts:
        heard = run.hears(act) if act.phase != "before" else False
        if heard is False:
            continue
        types = STEPS[act.verb].records
        if is_a(act, ByEngine):
            act = replace(act, verb=Exec.verb)
        for type in types:
            if type != RecordType.MMAP2 and (
                type != RecordType.NAMESPACES or "namespaces" in run.options
            ):
                books[type, act.task.tid, 0].due.extend([Due(act, bool(heard))] * act.times)
        for mapping in act.maps if RecordType.MMAP2 in types else ():
            wanted = is_wanted(run, mapping)
            if wanted is not False and mapping.path != "[vsyscall]":  # no process ever maps it
                due = Due(act, bool(heard and wanted), mapping)
                books[RecordType.MMAP2, act.task.tid, mapping.start].due.append(due)
    for record in run.live:
        key = key_of(record)
        dues = books[key].due if key in books else []
        if record["tid"] in run.roles and not _is_incidental(run, record, dues):
            books[key].found.append(record)
    return dict(books)


def key_of(record: Record) -> Key:
    if record.type in MAPS:
        return RecordType.MMAP2, record["tid"], record["addr"]
    return RecordType(record.type), record["tid"], 0


def paired(run: Run, *types: RecordType) -> list[tuple[Record, Due]]:
    return [pair for key, book in accounts(run).items() if key[0] in types for pair in book.pairs]


def _is_incidental(run: Run, record: Record, due: list[Due]) -> bool:
    """Whether an actor's record comes from something that no step describes."""
    if record.type in MAPS and run.options.allows_data_maps and record.misc & DATA:
        # Stacks and heaps, the guard pages among which a step's map is placed, and whatever a
        # loader had at an address before the code that it put there.
        is_data = any(d.mapping and "x" not in d.mapping.permissions for d in due)
        return not is_data or record.fields.get("prot") == 0
    workload = run.tids.get(WORKLOAD)
    if record.type == RecordType.EXIT and record["pid"] == workload:
        return not due  # it was ended by the recorder, or took its threads along
    return (record.time or 0) < _starts(run).get(record["tid"], 0)


@lru_cache(maxsize=1)
def _starts(run: Run) -> dict[int, int]:
    """Until its exec, the workload is part of the recorder, and a container part of its runtime."""
    programs = {act.task.tid: ENTRY_POINT for act in run.acts(ByEngine) if act.phase != "before"}
    if WORKLOAD in run.tids:
        programs[run.tids[WORKLOAD]] = WORKLOAD
    return {
        record["tid"]: record.time or 0
        for record in reversed(run.live)
        if record.type == RecordType.COMM and as_text(record["comm"]) == programs.get(record["tid"])
    }
