"""A profile of what is running now, fed by the recorder's stream."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing

from refperf.abi import Flag, Misc, RecordType, cpu_mode
from refperf.reader import CounterHistory, Decoder, Event, parse_attr, split_records
from refperf.reader.ordered import Decoded, SampleRun
from refperf.record.session import Session
from refperf.report.order import Rounds
from refperf.report.profile import Profile
from refperf.report.replay import Replay
from refperf.report.table import Layout, Table
from refperf.symbols.model import Origin
from refperf.symbols.symbolizer import Symbolizer


def this_machine() -> Origin:
    system = os.uname()
    return Origin(system.nodename, system.release, finished=float("inf"))


class LiveProfile:
    def __init__(self, session: Session, symbolizer: Symbolizer, layout: Layout) -> None:
        self.session = session
        self._layout = layout
        self._events = {
            Event(parse_attr(event.attr, sys.byteorder), tuple(event.ids)): event
            for event in session.events
        }
        decoder = Decoder(self._events, sys.byteorder)
        self._rounds = Rounds(decoder)
        self._profile = Profile(Replay(symbolizer, sys.byteorder), layout.columns, children=False)
        self._counters = CounterHistory(decoder)
        self._samples = self._kernel_samples = 0
        with closing(session.synthesize()) as synthesized:
            for records in synthesized:
                self._take(self._rounds.add(split_records(records, sys.byteorder)))
        session.start()
        self._since = time.monotonic()

    def sample(self, seconds: float, wake_on: list[int]) -> list[int]:
        """Sample for a while, or until one of `wake_on` is readable. Returns those that are.

        Sampling is off while we work. So no backlog builds up, however slow the machine is.
        """
        self.session.set_sampling(True)
        readable = self.session.wait(seconds, wake_on)
        self.session.set_sampling(False)
        self._collect()
        return readable

    def _collect(self) -> None:
        self._take(self._rounds.add(split_records(self.session.drain(), sys.byteorder)))
        self._take(self._rounds.finish_round())

    def catch_up(self) -> None:
        """Count the samples that are still held back to be sorted."""
        self._collect()
        self._take(self._rounds.flush())

    def lines(self, target: str, rows: int | None, titles: bool) -> Iterator[str]:
        rate = self._samples / max(time.monotonic() - self._since, 1e-3)
        kernel = 100 * self._kernel_samples / (self._samples or 1)
        shown = {ours: event for ours, event in self._events.items() if not event.is_dummy}
        for ours, event in shown.items():
            pace = f"{event.period}Hz" if event.flags & Flag.FREQ else event.period
            yield (
                f"   PerfTop:{rate:8.0f} irqs/sec  kernel:{kernel:4.1f}%  "
                f"lost: {self._profile.replay.lost_records} [{pace} {event.name}],  ({target})"
            )
            yield "-" * 79
            table = Table(self._profile.histograms[ours], self._layout, rows)
            yield f"  {table.titles()}" if titles else ""
            yield from table.rows()

    def next_interval(self, zero: bool) -> None:
        if zero:
            self._profile.clear()
        for histogram in self._profile.histograms.values():
            histogram.decay()
        self._profile.replay.refresh()
        self._samples = self._kernel_samples = 0
        self._since = time.monotonic()

    def _take(self, ready: Iterable[Decoded]) -> None:
        for decoded in ready:
            record = decoded.record
            is_sample = record.type == RecordType.SAMPLE
            self._profile.add(SampleRun.of(decoded, self._counters, None) if is_sample else decoded)
            if is_sample:
                self._samples += 1
                self._kernel_samples += cpu_mode(record.misc) == Misc.KERNEL
