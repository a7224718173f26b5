"""Going through a recording in time order, and saying where each sample was taken."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from operator import indexOf
from typing import Any, NamedTuple, TypeVar

from refperf.abi import Context, Misc, RecordType, cpu_mode
from refperf.reader import Damage, Recording
from refperf.reader.layout import ByteOrder
from refperf.reader.ordered import NO_ID, Decoded, SampleRun, Site, in_memory, unpack_chain
from refperf.report.machine import Machine
from refperf.symbols.model import UNKNOWN, Location, Task
from refperf.symbols.symbolizer import Symbolizer

T = TypeVar("T")

_BULK_BYTES = 256 << 10
"""Below this size, numpy takes longer to import than it saves."""
_MOST_REMEMBERED = 400_000
"""In frames, since what is remembered of a site grows with its call chain."""
_CONTEXTS = {
    Context.HYPERVISOR: Misc.HYPERVISOR,
    Context.KERNEL: Misc.KERNEL,
    Context.USER: Misc.USER,
    Context.GUEST_KERNEL: Misc.GUEST_KERNEL,
    Context.GUEST_USER: Misc.GUEST_USER,
}


class Frame(NamedTuple):
    mode: int
    address: int


def in_order(recording: Recording, with_records: bool = False) -> Iterator[SampleRun | Decoded]:
    size = 0
    with suppress(Damage):
        for block in recording.blocks():
            if (size := size + block.end - block.starts[0]) >= _BULK_BYTES:
                break
    if size < _BULK_BYTES:
        return in_memory(recording)
    from refperf.bulk.ordered import in_bulk

    return in_bulk(recording, with_records)


class Replay:
    """Most samples repeat an earlier site, so what is worked out for one is remembered.

    That lasts until a record changes the site's process, or the kernel.
    """

    def __init__(self, symbolizer: Symbolizer, order: ByteOrder) -> None:
        self.machine = Machine(symbolizer.kernel)
        self.lost_samples = 0
        self.lost_records = 0
        self.about_kernel: dict[object, Any] = {}
        """A place for what is worked out of a kernel address, which tasks have in common."""
        self._symbolizer, self._order = symbolizer, order
        self._by_site: dict[Site, Any] = {}
        self._sites: dict[int, list[Site]] = defaultdict(list)
        self._by_frame: dict[int, dict[object, Any]] = defaultdict(dict)
        self._in_kernel: dict[int, Location] = {}
        self._remembered = 0

    def apply(self, decoded: Decoded) -> None:
        record, fields, _ = decoded
        if record.type == RecordType.LOST:
            self.lost_records += fields["lost"]
        elif record.type == RecordType.LOST_SAMPLES:
            self.lost_samples += fields["lost"]
        elif self.machine.apply(record, fields):
            is_map = record.type in (RecordType.MMAP, RecordType.MMAP2)
            pid = fields.get("pid", NO_ID)
            if pid == NO_ID or (is_map and cpu_mode(record.misc) == Misc.KERNEL):
                self._forget_all()
            else:
                self._forget(pid)

    def refresh(self) -> None:
        self._symbolizer.refresh()
        self._forget_all()

    def describe(self, run: SampleRun, of_site: Callable[[Site, Task], T]) -> list[T]:
        """What `of_site` says of each sample. It is always the same function, and gives no None."""
        described: list[T] = []
        for part, by_number in self.stretches(run, of_site):
            described += map(by_number.__getitem__, part.site_numbers)
        return described

    def stretches(
        self, run: SampleRun, of_site: Callable[[Site, Task], T]
    ) -> Iterator[tuple[SampleRun, dict[int, T]]]:
        """The same by site number, for each part of the run in which no site changes meaning."""
        remembered = self._by_site.get
        while run.site_numbers:
            sites = run.sites
            by_number: dict[int, T] = {}
            for number in run.distinct_sites():
                if (known := remembered(site := sites[number])) is None:
                    task = self.machine.task(site[2], site[3])
                    if task.before_exec and site[1] == Misc.USER:
                        break
                    known = self._learn(site, task, of_site)
                by_number[number] = known
            else:
                yield run, by_number
                return
            # Its exec is over, so that from here on its sites may mean other code.
            task.before_exec = None
            self._forget(site[2])
            row = indexOf(run.site_numbers, number)
            yield run.part(0, row), by_number
            run = run.part(row, len(run.site_numbers))

    def chain(self, site: Site) -> list[Frame]:
        """From the sampled function outwards."""
        mode, frames = site[1], []
        for value in unpack_chain(site[-1] or b"", self._order):
            if value < Context.MAX:
                frames.append(Frame(mode, value))
            elif value == Context.USER_DEFERRED:
                break  # What follows is a cookie.
            else:
                mode = _CONTEXTS.get(value, mode)
        return frames

    def each_frame(
        self, task: Task, frames: list[Frame], of_frame: Callable[[Frame], T], tag: object = None
    ) -> list[T]:
        """What `of_frame` says of each. `tag` stands for all else that it depends on."""
        known = self._by_frame[task.process.pid].setdefault((task, tag), {})
        for frame in frames:
            if frame not in known:
                known[frame] = of_frame(frame)
                self._remembered += 1
        return [known[frame] for frame in frames]

    def locate(self, task: Task, frame: Frame) -> Location:
        if frame.mode == Misc.KERNEL:
            if (location := self._in_kernel.get(frame.address)) is None:
                location = self._symbolizer.kernel.locate(frame.address)
                self._in_kernel[frame.address] = location
            return location
        if frame.mode == Misc.USER:
            return self._symbolizer.locate(task, frame.address)
        return Location(UNKNOWN, None, frame.address)

    def _learn(self, site: Site, task: Task, of_site: Callable[[Site, Task], T]) -> T:
        if self._remembered > _MOST_REMEMBERED:
            self._forget_all()
        self._remembered += 2 + len(site[-1] or b"") // 8
        self._sites[site[2]].append(site)
        self._by_site[site] = described = of_site(site, task)
        return described

    def _forget(self, pid: int) -> None:
        self._by_frame.pop(pid, None)
        for site in self._sites.pop(pid, ()):
            self._by_site.pop(site, None)

    def _forget_all(self) -> None:
        self._by_site.clear()
        self._sites.clear()
        self._by_frame.clear()
        self._in_kernel.clear()
        self.about_kernel.clear()
        self._remembered = 0
