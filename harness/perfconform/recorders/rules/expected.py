"""The records that the kernel writes for each step, and which stored record is which."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import lru_cache

from perfconform.common.text import as_text
from perfconform.evidence.conditions import ENTRY_POINT, WORKLOAD
from perfconform.evidence.schema import Act, Mapping
from perfconform.perfdata import Record, RecordType
from perfconform.recorders.rules.history import (
    Cause,
    Key,
    align,
    describes,
    is_data,
    is_from,
    key_of,
)
from perfconform.recorders.rules.maps import is_wanted
from perfconform.recorders.rules.run import Run, is_a
from perfconform.recorders.scenarios.steps.containers import ByEngine
from perfconform.recorders.scenarios.steps.tasks import Exec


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
    repeats: list[Record] = field(default_factory=list)
    """True ones beyond those, which say what was known already."""
    unasked: list[Record] = field(default_factory=list)
    """True ones beyond those, of steps that the flags leave out."""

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
    for key, causes in run.history.causes.items():
        for due in filter(None, (_due(run, key[0], cause) for cause in causes)):
            books[key].due.append(due)
    for record in run.live:
        key = key_of(record)
        dues = books[key].due if key in books else []
        if record["tid"] in run.roles and not _is_incidental(run, record, dues):
            books[key].found.append(record)
    return {
        key: _without_true_surplus(run, key, _without_other_data(book))
        for key, book in books.items()
    }


def _without_other_data(book: Account) -> Account:
    """A step's map of data can lie where a loader or a heap has had something else."""
    maps = [due.mapping for due in book.due if due.mapping]
    own = [
        record
        for record in book.found
        if not is_data(record)
        or any(describes(record, m) and record["len"] == m.end - m.start for m in maps)
    ]
    return Account(book.due, own) if len(own) >= len(book.due) else book


def _due(run: Run, type: RecordType, cause: Cause) -> Due | None:
    act, mapping = cause
    heard = _tracked(run)[id(act)]
    if heard is False or (type == RecordType.NAMESPACES and "namespaces" not in run.options):
        return None
    if mapping and "x" not in mapping.permissions and not run.options.allows_data_maps:
        return None
    act = replace(act, verb=Exec.verb) if is_a(act, ByEngine) else act
    return Due(act, bool(heard and (mapping is None or is_wanted(run, mapping))), mapping)


@lru_cache(maxsize=1)
def _tracked(run: Run) -> dict[int, bool | None]:
    """By the `id` of each act, which may stand for thousands of records."""
    return {id(act): run.tracks(act) for act in run.evidence.acts}


def _without_true_surplus(run: Run, key: Key, book: Account) -> Account:
    if len(book.found) == len(book.required) < len(book.due):
        return _without_optional(book)
    if len(book.found) <= len(book.due):
        return book
    sorted_out = Account(book.due, [])
    causes = align(book.found, run.history.causes.get(key, ()))
    for record, cause in zip(book.found, causes, strict=True):
        if cause is None:
            (sorted_out.repeats if run.history.is_true(record) else sorted_out.found).append(record)
        else:
            (sorted_out.found if _due(run, key[0], cause) else sorted_out.unasked).append(record)
    return sorted_out


def _without_optional(book: Account) -> Account:
    """The record of a step that need not have one must not stand in for one that is missing."""

    def has_cause(record: Record, required: bool) -> bool:
        dues = (due for due in book.due if due.required == required)
        cpu = record.sample_id.get("cpu")
        dues = (due for due in dues if cpu is None or cpu in (due.act.cpus or [cpu]))
        return any(is_from(record, Cause(due.act, due.mapping)) for due in dues)

    own = [
        record for record in book.found if has_cause(record, True) or not has_cause(record, False)
    ]
    return Account(book.due, own)


def paired(run: Run, *types: RecordType) -> list[tuple[Record, Due]]:
    return [pair for key, book in accounts(run).items() if key[0] in types for pair in book.pairs]


def _is_incidental(run: Run, record: Record, due: list[Due]) -> bool:
    """Whether an actor's record comes from something that no step describes."""
    if is_data(record):
        # Stacks and heaps, the guard pages among which a step's map is placed, and whatever a
        # loader had at an address before the code that it put there.
        is_due = any(d.mapping and "x" not in d.mapping.permissions for d in due)
        return not is_due or record.fields.get("prot") == 0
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
