"""Records that the recorder made up, from /proc, for what existed before it started."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perfconform.common.text import quoted
from perfconform.files.scan import FILE_FORMAT, Scan
from perfconform.perfdata import Place, Record, RecordType
from perfconform.perfdata.chains import Indexes
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.constants import MISC_CPUMODE_MASK
from perfconform.perfdata.rows import Mask, Words, changes, hashed
from perfconform.perfdata.walk import Places
from perfconform.results.rule import Bulk, Check, Finding, Level, Policy, rule
from perfconform.results.verdict import MAX_EXPLAINED, NOT_KEPT

THREADS = RecordType.COMM, RecordType.NAMESPACES, RecordType.FORK
MAPPINGS = RecordType.MMAP, RecordType.MMAP2
PID_AT, TID_AT, FORK_TID_AT = 8, 12, 16
RANGE_AT = 16, 24, 32
"""Of a mapping's address, length and file offset."""

MOST_REMEMBERED = 400_000
"""A bound on memory. Later records are still compared with these."""


class Subject(NamedTuple):
    type: int
    pid: int
    tid: int | None = None
    """None for mappings, which belong to the process."""


class Entries(NamedTuple):
    """Records of one batch, as columns."""

    rows: Indexes
    pids: Indexes
    tids: Indexes
    """0 for mappings."""
    keys: Words
    """A hash of what each is about, which takes far less memory than the thing itself."""


@dataclass
class Duplicate:
    key: int
    first: Place
    second: Record
    records: int = 2
    other_mappings: int = 0


class Ledger:
    def __init__(self) -> None:
        self.examined = 0
        self.duplicates: dict[Subject, Duplicate] = {}
        self.unlisted = 0
        self._keys = np.zeros(0, np.uint64)
        """Sorted, and each once."""
        self._numbers = np.zeros(0, np.intp)
        """For each key, the number in `_places` of the first record that had it."""
        self._places = Places()

    def copy(self) -> "Ledger":
        """The places are shared: they are only ever added to."""
        twin = copy(self)
        twin.duplicates = {subject: copy(each) for subject, each in self.duplicates.items()}
        return twin

    def has(self, keys: Words) -> Mask:
        if not len(self._keys):
            return np.zeros(len(keys), bool)
        found: Mask = self._keys.take(self._keys.searchsorted(keys), mode="clip") == keys
        return found

    def enter(self, columns: Columns, rows: Indexes) -> None:
        if not len(rows):
            return
        entries = _entries(columns, rows)
        self.examined += len(entries.rows)
        order = entries.keys.argsort()  # `np.unique` would use a slower, stable sort
        starts = changes(entries.keys[order])
        firsts = np.minimum.reduceat(order, starts)
        keys = entries.keys[firsts]
        known = self.has(keys)
        is_new = ~known
        if np.count_nonzero(is_new) > (room := MOST_REMEMBERED - len(self._keys)):
            is_new &= firsts < np.partition(firsts[is_new], room)[room]
        if len(new := firsts[is_new]):
            at = self._keys.searchsorted(keys[is_new])
            self._keys = np.insert(self._keys, at, keys[is_new])
            numbers = self._places.add(columns.batch, entries.rows[new])
            self._numbers = np.insert(self._numbers, at, numbers)
        repeats = np.empty(len(order), bool)
        repeats[order] = np.repeat(known | is_new, np.diff(starts, append=len(order)))
        repeats[new] = False
        if repeats.any():
            each = (column[repeats].tolist() for column in (columns.types[entries.rows], *entries))
            for type, row, pid, tid, key in zip(*each, strict=True):
                self._repeat(Subject(type, pid, tid or None), key, columns, row)

    def _repeat(self, subject: Subject, key: int, columns: Columns, row: int) -> None:
        if duplicate := self.duplicates.get(subject):
            duplicate.records += duplicate.key == key
            duplicate.other_mappings += duplicate.key != key
        elif len(self.duplicates) < MAX_EXPLAINED:
            first = self._places[int(self._numbers[self._keys.searchsorted(np.uint64(key))])]
            self.duplicates[subject] = Duplicate(key, first, columns.batch[row])
        else:
            self.unlisted += 1


class Ledgers:
    def __init__(self) -> None:
        self._ledger = Ledger()
        self._if_init: Ledger | None = None
        """Every record so far: the ledger that counts if a FINISHED_INIT turns up. It is made
        when it would first differ from the other."""
        self._init_may_come = True

    def enter(self, columns: Columns) -> None:
        rows = columns.rows(*THREADS, *MAPPINGS)
        if self._init_may_come:
            ends = columns.rows(RecordType.FINISHED_INIT, RecordType.FINISHED_ROUND)
            early, rows = np.split(rows, [rows.searchsorted(ends[0]) if len(ends) else len(rows)])
            at_zero = _at_zero(columns, early)
            if not self._if_init and len(at_zero) < len(early):
                self._if_init = self._ledger.copy()
            self._ledger.enter(columns, at_zero)
            if self._if_init:
                self._if_init.enter(columns, early)
            if len(ends):
                # Under tail synthesis, FINISHED_INIT follows everything.
                if self._if_init and columns.types[ends[0]] == RecordType.FINISHED_INIT:
                    self._ledger = self._if_init
                self._if_init, self._init_may_come = None, False
        self._ledger.enter(columns, _at_zero(columns, rows))

    def checks(self) -> Iterator[Check]:
        ledger = self._ledger
        yield Bulk(ledger.examined - len(ledger.duplicates) - bool(ledger.unlisted))
        yield from (self._explain(*each) for each in ledger.duplicates.items())
        if ledger.unlisted:
            yield Finding(NOT_KEPT, repeats=ledger.unlisted - 1)

    def _explain(self, subject: Subject, duplicate: Duplicate) -> Finding:
        second = duplicate.second
        if subject.tid is None:
            who, what = f"process {subject.pid}", ""
            if not second.damaged:
                what = f" for {quoted(second['filename'])} at {second['addr']:#x}"
        else:
            comm = self._ledger.duplicates.get(subject._replace(type=RecordType.COMM))
            name = f" ({quoted(comm.second['comm'])})" if comm and not comm.second.damaged else ""
            who, what = f"thread {subject.tid}{name}", ""
        more = ", the first two" if duplicate.records > 2 else ","
        return Finding(
            f"{who} has {duplicate.records} synthesized {second.name} records{what}{more} at "
            f"{duplicate.first} and {second.place}; expected 1",
            second.offset,
            "1",
            str(duplicate.records),
            self._cause(subject, duplicate),
            second.excerpt(),
            duplicate.other_mappings,
            record=second.name,
        )

    def _cause(self, subject: Subject, duplicate: Duplicate) -> str | None:
        """Recognize the two ways in which perf does it."""
        ledger, pid = self._ledger, subject.pid
        if duplicate.records > 2 or subject.tid not in (None, pid):
            return None
        repeated = {s.type for s in ledger.duplicates if s.pid == pid}
        scanned = ledger.has(hashed(*np.array([[RecordType.FORK], [pid], [pid]])))[0]
        if RecordType.COMM not in repeated or RecordType.FORK in repeated:
            return None
        if not repeated.isdisjoint(MAPPINGS):
            return "the whole process was written again, as perf does for each thread of it in -t"
        return "written by the /proc scan, then again for the workload" if scanned else None


@rule(
    "synth.once",
    Level.RECOMMENDED,
    source=f"{FILE_FORMAT}, PERF_RECORD_FINISHED_INIT",
    policy=Policy.EACH_BATCH
    | Policy.ALSO_AT_END
    | Policy.UPSET_BY_BYSTANDERS
    | Policy.NEEDS_SYNTHESIS,
)
def synth_once(scan: Scan) -> Iterator[Check]:
    """A thread has at most one synthesized COMM, FORK and NAMESPACES record, and a mapping at most
    one MMAP or MMAP2; a record is synthesized if its time is 0 or it precedes FINISHED_INIT."""
    if scan.ended:
        yield from scan.memory(Ledgers).checks()
    else:
        scan.memory(Ledgers).enter(scan.columns)


def _at_zero(columns: Columns, rows: Indexes) -> Indexes:
    times, timed = columns.times
    found: Indexes = rows[timed[rows] & (times[rows] == 0)]
    return found


def _entries(columns: Columns, rows: Indexes) -> Entries:
    """Those of these records that are long enough to say what they are about."""
    types, starts = columns.types[rows], columns.starts[rows]
    is_map = np.isin(types, MAPPINGS)
    tid_at = np.where(types == RecordType.FORK, FORK_TID_AT, TID_AT)
    pids, tids = (
        columns.words(starts + at, 32).astype(np.int32).astype(np.intp) for at in (PID_AT, tid_at)
    )
    tids[is_map] = 0
    keys = hashed(types, pids, tids)
    if len(maps := rows[is_map]):
        # Under kptr_restrict every module is at address 0, so the name is part of what is mapped.
        texts, names = columns.texts, np.zeros(len(columns.starts), np.uint64)
        named = np.flatnonzero(np.isin(texts.rows, maps, kind="table"))
        names[texts.rows[named]] = texts.hashes(named)
        where = (columns.words(columns.starts[maps] + at) for at in RANGE_AT)
        modes = columns.misc[maps] & MISC_CPUMODE_MASK
        keys[is_map] = hashed(keys[is_map], modes, *where, names[maps])
    whole = columns.sizes[rows] >= np.where(is_map, RANGE_AT[-1] + 8, tid_at + 4)
    # Tasks outside the recorder's pid namespace all appear as 0, and exiting ones as -1.
    kept = whole & (is_map | (tids > 0))
    return Entries(rows[kept], pids[kept], tids[kept], keys[kept])
