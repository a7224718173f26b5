"""Time order across FINISHED_ROUND records."""

from collections.abc import Iterator

import numpy as np

from perfconform.files.scan import Scan, batch_rule, in_record, sweep
from perfconform.perfdata import Record, RecordType
from perfconform.perfdata.columns import Columns
from perfconform.results.rule import Bulk, Check, Finding, Level, Policy

ONE = np.uint64(1)


class _Seen:
    """In one file: each of a directory's has rounds of its own."""

    def __init__(self) -> None:
        self.start(None)

    def start(self, file: str | None) -> None:
        self.file = file
        self.newest = np.uint64(0)
        self.marks = np.zeros(2, np.uint64)
        """The newest time before each of the last two FINISHED_ROUND records."""


@batch_rule(
    "order.rounds",
    Level.REQUIRED,
    source="tools/perf/util/session.c, perf_event__process_finished_round",
    policy=Policy.BY_CHANCE,
)
def order_rounds(columns: Columns, scan: Scan) -> Iterator[Check]:
    """No record is older than one that came before the last FINISHED_ROUND but one.

    At each FINISHED_ROUND a reader delivers, in order, all that is no newer than the newest record
    before the previous one. A record may so be a round late, and no more.
    """
    seen = scan.memory(_Seen)
    if (file := columns.batch.place(0).file) != seen.file:
        seen.start(file)
    times, _ = columns.times
    rounds = np.concatenate(([0], columns.rows(RecordType.FINISHED_ROUND)))
    # Neither 0 nor all ones is a time. Wrapping around takes each out of the comparison.
    newest = np.maximum(np.maximum.reduceat(times + ONE, rounds), ONE) - ONE
    newest = np.maximum(np.maximum.accumulate(newest), seen.newest)
    marks = np.concatenate((seen.marks, newest[:-1]))
    seen.newest, seen.marks = newest[-1], marks[-2:]
    examined = int(np.count_nonzero(times))
    if (np.minimum.reduceat(times - ONE, rounds) >= np.maximum(marks[:-1], ONE) - ONE).all():
        yield Bulk(examined)
        return
    delivered = np.repeat(marks[:-1], np.diff(rounds, append=len(times)))
    late = np.flatnonzero((times < delivered) & (times != 0))
    # An overwritten ring buffer is copied out whole at each snapshot, old records included.
    if any(attribute["write_backward"] for attribute in scan.attributes):
        return

    def explain(record: Record) -> Finding:
        row = next(row for row in late if columns.types[row] == record.type)
        time, limit = int(times[row]), int(delivered[row])
        return in_record(
            record,
            "time" if record.type == RecordType.SAMPLE else "sample_id.time",
            f"is {limit - time} ns older than a record two or more rounds before it",
            expected=f"a time of {limit} or later",
            actual=time,
            cause="FINISHED_ROUND was written before every ring buffer had been read",
        )

    yield sweep(examined, columns, late, explain)
