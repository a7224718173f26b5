"""Adding samples up into rows: one for each distinct value of the sort keys."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from refperf.abi import Context, Misc, RecordType, cpu_mode
from refperf.reader import CounterHistory, Decoder, Event, Fields, Record
from refperf.report.columns import Column, Key, Place
from refperf.report.machine import NO_PID, Machine
from refperf.report.order import Decoded
from refperf.symbols.model import UNKNOWN, Location, Task
from refperf.symbols.symbolizer import Symbolizer

_CONTEXTS = {
    Context.HYPERVISOR: Misc.HYPERVISOR,
    Context.KERNEL: Misc.KERNEL,
    Context.USER: Misc.USER,
    Context.GUEST_KERNEL: Misc.GUEST_KERNEL,
    Context.GUEST_USER: Misc.GUEST_USER,
}


@dataclass(eq=False, slots=True)
class Row:
    samples: int = 0
    period: int = 0
    with_callees: int = 0


@dataclass
class Histogram:
    rows: dict[Key, Row] = field(default_factory=lambda: defaultdict(Row))
    samples: int = 0
    period: int = 0

    def decay(self) -> None:
        """Let what was hot a while ago fade, by an eighth each time, as perf top does."""
        for key, row in list(self.rows.items()):
            row.period, row.samples = row.period * 7 // 8, row.samples * 7 // 8
            if not row.period:
                del self.rows[key]
        self.period = sum(row.period for row in self.rows.values())


class Profile:
    """Takes records in time order. With `children`, a sample also counts for its callers."""

    def __init__(
        self, decoder: Decoder, symbolizer: Symbolizer, columns: Sequence[Column], children: bool
    ) -> None:
        self.histograms: dict[Event, Histogram] = defaultdict(Histogram)
        self.machine = Machine(symbolizer.kernel)
        self.lost_samples = 0
        self.lost_records = 0
        self._symbolizer = symbolizer
        self._columns = columns
        self._children = children
        self._needs_symbols = any(column.needs_symbols for column in columns)
        self._counters = CounterHistory(decoder)
        self._keys: dict[tuple[Task, int, int, int], Key] = {}

    def add(self, decoded: Decoded) -> None:
        record, fields, _ = decoded
        if record.type == RecordType.SAMPLE:
            self._add_sample(record, fields)
        elif record.type == RecordType.LOST:
            self.lost_records += fields["lost"]
        elif record.type == RecordType.LOST_SAMPLES:
            self.lost_samples += fields["lost"]
        elif self.machine.apply(record, fields):
            self._keys.clear()

    def refresh(self) -> None:
        self._symbolizer.refresh()
        self._keys.clear()

    def _add_sample(self, record: Record, sample: Fields) -> None:
        task = self.machine.task(sample.get("pid", NO_PID), sample.get("tid", NO_PID))
        cpu, mode = sample.get("cpu", -1), cpu_mode(record.misc)
        if task.before_exec and mode == Misc.USER:
            task.before_exec = None
            self._keys.clear()
        own = self._key(task, cpu, mode, sample.get("ip", 0))
        frames = _frames(mode, sample.get("callchain", ())) if self._children else ()
        callers = _each_once([own, *(self._key(task, cpu, *frame) for frame in frames)])
        for event, period in self._counters.periods(record, sample):
            histogram = self.histograms[event]
            histogram.samples += 1
            histogram.period += period
            row = histogram.rows[own]
            row.samples += 1
            row.period += period
            for key in callers:
                histogram.rows[key].with_callees += period

    def _key(self, task: Task, cpu: int, mode: int, address: int) -> Key:
        key = self._keys.get((task, cpu, mode, address))
        if key is None:
            place = Place(task, cpu, mode, self._locate(task, mode, address))
            key = tuple([column.value(place) for column in self._columns])
            self._keys[task, cpu, mode, address] = key
        return key

    def _locate(self, task: Task, mode: int, address: int) -> Location:
        if self._needs_symbols and mode == Misc.KERNEL:
            return self._symbolizer.kernel.locate(address)
        if self._needs_symbols and mode == Misc.USER:
            return self._symbolizer.locate(task, address)
        return Location(UNKNOWN, None, address)


def _each_once(keys: list[Key]) -> set[Key]:
    """A recursive function has the sample once."""
    return set(keys)


def _frames(mode: int, callchain: Sequence[int]) -> Iterator[tuple[int, int]]:
    for value in callchain:
        if value < Context.MAX:
            yield mode, value
        elif value == Context.USER_DEFERRED:
            return  # What follows is a cookie.
        else:
            mode = _CONTEXTS.get(value, mode)
