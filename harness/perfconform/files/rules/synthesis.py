"""Records that the recorder made up, from /proc, for what existed before it started."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from perfconform.common.text import quoted
from perfconform.files.scan import FILE_FORMAT, Scan
from perfconform.perfdata import Place, Record, RecordType
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.constants import MISC_CPUMODE_MASK, RECORD_HEADER_SIZE
from perfconform.perfdata.fields import STRUCT_PREFIX
from perfconform.perfdata.layouts import TEXT_STARTS
from perfconform.results.rule import Bulk, Check, Finding, Level, Policy, rule
from perfconform.results.verdict import MAX_EXPLAINED, NOT_KEPT

THREADS = {RecordType.COMM: "8xii", RecordType.NAMESPACES: "8xii", RecordType.FORK: "8xi4xi"}
"""How to unpack the pid and tid of each record about a thread."""
MAPPINGS = RecordType.MMAP, RecordType.MMAP2

MOST_REMEMBERED = 400_000
"""A bound on memory. Later records are still compared with these."""


class Subject(NamedTuple):
    type: int
    pid: int
    tid: int | None = None
    """None for mappings, which belong to the process."""


class Entry(NamedTuple):
    subject: Subject
    key: int
    """A hash of what the record is about, which takes far less memory than the thing itself."""
    place: Place


@dataclass
class Duplicate:
    key: int
    first: Place
    second: Record
    records: int = 2
    other_mappings: int = 0


@dataclass
class Ledger:
    examined: int = 0
    seen: dict[int, Place] = field(default_factory=dict)
    duplicates: dict[Subject, Duplicate] = field(default_factory=dict)
    unlisted: int = 0

    def enter(self, entry: Entry, columns: Columns, row: int) -> None:
        self.examined += 1
        first = self.seen.get(entry.key)
        if first is None:
            if len(self.seen) < MOST_REMEMBERED:
                self.seen[entry.key] = entry.place
        elif duplicate := self.duplicates.get(entry.subject):
            duplicate.records += duplicate.key == entry.key
            duplicate.other_mappings += duplicate.key != entry.key
        elif len(self.duplicates) < MAX_EXPLAINED:
            self.duplicates[entry.subject] = Duplicate(entry.key, first, columns.batch[row])
        else:
            self.unlisted += 1


class Ledgers:
    def __init__(self) -> None:
        self._ledger = Ledger()
        self._if_init: Ledger | None = Ledger()
        """Every record so far: the ledger that counts if a FINISHED_INIT turns up."""

    def enter(self, columns: Columns) -> None:
        rows = columns.rows(
            RecordType.FINISHED_INIT, RecordType.FINISHED_ROUND, *THREADS, *MAPPINGS
        )
        times, timed = columns.times
        at_zero = timed[rows] & (times[rows] == 0)
        for row, zero in zip(rows.tolist(), at_zero.tolist(), strict=True):
            if not zero and not self._if_init:
                continue
            if columns.types[row] == RecordType.FINISHED_ROUND:
                self._if_init = None  # under tail synthesis, FINISHED_INIT follows everything
            elif columns.types[row] == RecordType.FINISHED_INIT:
                self._ledger, self._if_init = self._if_init or self._ledger, None
            elif entry := _entry(columns, row):
                if zero:
                    self._ledger.enter(entry, columns, row)
                if self._if_init:
                    self._if_init.enter(entry, columns, row)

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
            second.excerpt(8),
            duplicate.other_mappings,
            record=second.name,
        )

    def _cause(self, subject: Subject, duplicate: Duplicate) -> str | None:
        """Recognize the two ways in which perf does it."""
        ledger, pid = self._ledger, subject.pid
        if duplicate.records > 2 or subject.tid not in (None, pid):
            return None
        repeated = {s.type for s in ledger.duplicates if s.pid == pid}
        scanned = hash(Subject(RecordType.FORK, pid, pid)) in ledger.seen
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


def _entry(columns: Columns, row: int) -> Entry | None:
    batch = columns.batch
    type, start = RecordType(int(columns.types[row])), int(columns.starts[row])
    raw = batch.data[start : start + columns.sizes[row]]
    code = STRUCT_PREFIX[batch.order] + THREADS.get(type, "8xi28x")
    if len(raw) < struct.calcsize(code):
        return None
    pid, *rest = struct.unpack_from(code, raw)
    if type in THREADS:
        subject = Subject(type, pid, rest[0])
        # Tasks outside the recorder's pid namespace all appear as 0, and exiting ones as -1.
        return Entry(subject, hash(subject), batch.place(start)) if rest[0] > 0 else None
    # Under kptr_restrict every module is at address 0, so the name is part of what is mapped.
    name = bytes(raw[RECORD_HEADER_SIZE + TEXT_STARTS[type] :]).partition(b"\0")[0]
    mode = int(columns.misc[row]) & MISC_CPUMODE_MASK
    key = hash((type, pid, mode, bytes(raw[16:40]), name))
    return Entry(Subject(type, pid), key, batch.place(start))
