"""Adding samples up into rows: one for each distinct value of the sort keys."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from refperf.abi import Misc
from refperf.reader import Event
from refperf.reader.ordered import Decoded, SampleRun, Site
from refperf.report.columns import Cell, Column, Key, Place
from refperf.report.folded import Folded
from refperf.report.integers import c_hex
from refperf.report.replay import Frame, Replay
from refperf.symbols.model import UNKNOWN, Location, Task

Stack = tuple[Cell, ...]
_KERNEL = int(Misc.KERNEL)
_NOWHERE = Location(UNKNOWN, None, 0)


@dataclass(eq=False, slots=True)
class Tally:
    samples: int = 0
    period: int = 0


@dataclass(eq=False, slots=True)
class Row(Tally):
    with_callees: int = 0
    stacks: dict[Stack, Tally] | None = None

    def tally_of(self, stack: Stack) -> Tally:
        if self.stacks is None:
            self.stacks = defaultdict(Tally)
        return self.stacks[stack]


@dataclass
class Histogram(Tally):
    rows: dict[Key, Row] = field(default_factory=lambda: defaultdict(Row))

    def decay(self) -> None:
        """Let what was hot a while ago fade, by an eighth each time, as perf top does."""
        for key, row in list(self.rows.items()):
            row.period, row.samples = row.period * 7 // 8, row.samples * 7 // 8
            if not row.period:
                del self.rows[key]
        self.period = sum(row.period for row in self.rows.values())


@dataclass(eq=False, slots=True)
class _Beneficiaries:
    """All that the samples of one site count for."""

    tallies: list[Tally]
    callers: Sequence[Row]


class Profile:
    """Takes what `in_order` gives. With `children`, a sample also counts for its callers."""

    def __init__(
        self,
        replay: Replay,
        columns: Sequence[Column],
        children: bool,
        folded: Folded | None = None,
    ) -> None:
        self.histograms: dict[Event, Histogram] = defaultdict(Histogram)
        self.replay = replay
        self._children, self._folded = children, folded
        self._needs_symbols = any(column.needs_symbols for column in columns)
        self._needs_thread = any(column.needs_thread for column in columns)
        self._key_of: Callable[[Place], Key] = lru_cache(1 << 14)(
            lambda place: tuple(column.value(place) for column in columns)
        )

    def clear(self) -> None:
        self.histograms.clear()
        self.replay.refresh()

    def add(self, each: SampleRun | Decoded) -> None:
        if isinstance(each, Decoded):
            self.replay.apply(each)
            return
        for part, by_number in self.replay.stretches(each, self._beneficiaries):
            for number, samples, period in part.totals():
                own = by_number[number]
                for tally in own.tallies:
                    tally.samples += samples
                    tally.period += period
                for row in own.callers:
                    row.with_callees += period

    def _beneficiaries(self, site: Site, task: Task) -> _Beneficiaries:
        event, mode, _, _, cpu, ip, chain = site
        if chain or mode != _KERNEL or self._needs_thread:
            return self._new_beneficiaries(site, task)
        key, known = (event, task.comm, cpu, ip), self.replay.about_kernel
        if (found := known.get(key)) is None:
            found = known[key] = self._new_beneficiaries(site, task)
        return found

    def _new_beneficiaries(self, site: Site, task: Task) -> _Beneficiaries:
        event, mode, _, _, cpu, ip, _ = site
        histogram, thread = self.histograms[event], task if self._needs_thread else None

        def row_of(frame: Frame) -> Row:
            location = self.replay.locate(task, frame) if self._needs_symbols else _NOWHERE
            return histogram.rows[self._key_of(Place(task.comm, thread, cpu, frame.mode, location))]

        chain = self.replay.chain(site) if self._children or self._folded else []
        if not chain:
            own = row_of(Frame(mode, ip))
            return _Beneficiaries([histogram, own], [own] if self._children else ())
        frames = [Frame(mode, ip), *chain] if self._children else [Frame(mode, ip)]
        own, *callers = self.replay.each_frame(task, frames, row_of, (event, cpu))
        tallies: list[Tally] = [histogram, own]
        if self._folded:
            tallies += self._stacks(task, chain, own, callers, self._folded)
        return _Beneficiaries(tallies, _each_once([own, *callers]))

    def _stacks(
        self, task: Task, chain: list[Frame], own: Row, callers: list[Row], folded: Folded
    ) -> list[Tally]:
        """A row's own samples show their whole chain. A caller's show it from that caller on."""

        def name_of(frame: Frame) -> Cell:
            dso, symbol, *_ = self.replay.locate(task, frame)
            if symbol:
                return Cell(b"", symbol.name, (dso, symbol.start))
            return Cell(c_hex(frame.address).encode())

        names = tuple(self.replay.each_frame(task, chain, name_of))
        if folded.order == "caller" or (self._children and not folded.order):
            names, callers = names[::-1], callers[::-1]
        stacks = {own: names}
        for depth, row in enumerate(callers):
            stacks.setdefault(row, names[depth:])
        return [row.tally_of(stack) for row, stack in stacks.items()]


def _each_once(rows: list[Row]) -> list[Row]:
    """A recursive function has the sample once."""
    return list(dict.fromkeys(rows))
