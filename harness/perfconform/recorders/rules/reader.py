"""A reader of recordings, as far as tasks go: what it knows, record by record."""

from collections import defaultdict
from collections.abc import Mapping

from perfconform.perfdata import Record, RecordType
from perfconform.recorders.rules.history import FORK_EXEC, MAPS
from perfconform.recorders.rules.origins import TRACKING, is_kernel_map
from perfconform.recorders.rules.run import Run


class Reader:
    """It keeps the record from which it has each fact."""

    def __init__(self) -> None:
        self.names: dict[int, Record] = {}
        self.namespaces: dict[int, Record] = {}
        self._maps: dict[int, list[Record]] = defaultdict(list)

    def take(self, record: Record) -> None:
        if record.type == RecordType.COMM:
            self.names[record["tid"]] = record
        elif record.type == RecordType.NAMESPACES:
            self.namespaces[record["tid"]] = record
        elif record.type in MAPS and not is_kernel_map(record):
            self._maps[record["pid"]].append(record)
        elif record.type == RecordType.FORK:
            self._start_afresh(record)

    def _start_afresh(self, fork: Record) -> None:
        """The id may have had another owner, so nothing that was known of it still holds."""
        pid, tid = fork["pid"], fork["tid"]
        self.namespaces.pop(tid, None)
        self.names.pop(tid, None)
        if name := self.names.get(fork["ptid"]):
            self.names[tid] = name
        inherits = fork["ppid"] != pid and not fork.misc & FORK_EXEC
        inherited = list(self._maps[fork["ppid"]]) if inherits else []
        self._maps[pid] = inherited if pid == tid else self._maps[pid] + inherited

    def map_at(self, pid: int, address: int) -> Record | None:
        """A later map replaces whatever it overlaps."""
        maps = reversed(self._maps[pid])
        return next((m for m in maps if 0 <= address - m["addr"] < m["len"]), None)


def in_reading_order(run: Run, times: Mapping[int, int]) -> list[Record]:
    """The samples and the records about tasks. `times` has, by `id`, times to use instead.

    A reader sorts by time. At a FINISHED_ROUND it hands on all that is no newer than the round
    before, so a record with time 0 cannot take effect before those. Tail synthesis is the
    exception: it is documented to stand for the whole recording.
    """
    handed_on = last_round = newest = 0
    timed: list[tuple[int, Record]] = []
    for record in run.records:
        if record.type == RecordType.FINISHED_ROUND and not run.synthesizes_at_end:
            handed_on, last_round = last_round, newest
        elif record.type == RecordType.SAMPLE or record.type in TRACKING:
            newest = max(newest, record.time or 0)
            time = newest if record.time is None else record.time or handed_on
            timed.append((times.get(id(record), time), record))
    return [record for _, record in sorted(timed, key=lambda entry: entry[0])]
