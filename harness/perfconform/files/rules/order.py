"""Time order across FINISHED_ROUND records."""

from collections.abc import Iterator

import numpy as np

from perfconform.files.scan import RULES, Check, Scan, Sweep, Watcher, in_record
from perfconform.perfdata import Record, RecordType
from perfconform.perfdata.columns import Columns
from perfconform.results.rule import Finding, Level

ONE = np.uint64(1)


@RULES.watcher(
    "order.rounds",
    Level.REQUIRED,
    source="tools/perf/util/session.c, perf_event__process_finished_round",
)
class Rounds(Watcher):
    """No record is older than one that came before the last FINISHED_ROUND but one.

    At each FINISHED_ROUND a reader delivers, in order, all that is no newer than the newest record
    before the previous one. A record may so be a round late, and no more.
    """

    def __init__(self) -> None:
        self._start(None)

    def _start(self, file: str | None) -> None:
        self._file = file
        self._newest = np.uint64(0)
        self._marks = np.zeros(2, np.uint64)
        """The newest time before each of the last two FINISHED_ROUND records."""

    def batch(self, columns: Columns, scan: Scan) -> Iterator[Check]:
        if (file := columns.batch.place(0).file) != self._file:
            self._start(file)
        times, _ = columns.times
        rounds = np.concatenate(([0], columns.rows(RecordType.FINISHED_ROUND)))
        # Neither 0 nor all ones is a time. Wrapping around takes each out of the comparison.
        newest = np.maximum(np.maximum.reduceat(times + ONE, rounds), ONE) - ONE
        newest = np.maximum(np.maximum.accumulate(newest), self._newest)
        marks = np.concatenate((self._marks, newest[:-1]))
        self._newest, self._marks = newest[-1], marks[-2:]
        examined = int(np.count_nonzero(times))
        if (np.minimum.reduceat(times - ONE, rounds) >= np.maximum(marks[:-1], ONE) - ONE).all():
            yield Sweep(examined)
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

        yield Sweep(examined, columns, late, explain)
