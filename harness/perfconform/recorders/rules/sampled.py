"""Which attribute is which event of the flags, and which samples it has."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from perfconform.common.grouping import by
from perfconform.common.text import as_bytes
from perfconform.evidence.conditions import CLOCKS
from perfconform.evidence.events import BREAKPOINT, HARDWARE, TRACEPOINT, Event
from perfconform.evidence.series import PERF_CLOCK, Readings
from perfconform.perfdata import Attribute, Record, RecordType
from perfconform.perfdata.constants import MISC_CPUMODE_MASK
from perfconform.perfdata.tracing import EventFormat, event_format
from perfconform.recorders.rules.base import CLOCK_SLACK
from perfconform.recorders.rules.repeats import repeats
from perfconform.recorders.rules.run import KERNEL, Run

FAST_TICK = 100_000
"""A clock with a shorter period, in nanoseconds, may skip ticks: a sample takes about as long."""

_ACCESS = {"r": 1, "w": 2, "x": 4}
_WITHOUT_PMU = 0xFFFFFFFF
"""On a hybrid CPU a hardware event has an attribute for each PMU, with its type above these."""


@dataclass(frozen=True, eq=False)
class Sampled:
    event: Event
    attributes: list[Attribute]
    """Never empty."""
    samples: list[Record]
    format: EventFormat | None
    """A tracepoint's, from tracefs."""

    @property
    def attribute(self) -> Attribute:
        return self.attributes[0]

    @property
    def period(self) -> int:
        """How much each sample stands for. 0 where the kernel keeps adjusting it."""
        given = self.attribute["sample_period"]
        if not self.attribute["freq"]:
            return given
        return 1_000_000_000 // given if self.event.is_clock and given else 0

    @cached_property
    def _by_thread(self) -> dict[int | None, list[Record]]:
        return by(lambda s: s.fields.get("tid"), sorted(self.samples, key=lambda s: s.time or 0))

    def of_thread(self, tid: int) -> list[Record]:
        """In time order."""
        return self._by_thread.get(tid, [])

    def payload(self, sample: Record) -> dict[str, bytes]:
        """The bytes of each field of a tracepoint."""
        raw = sample.fields.get("raw")
        fields = self.format.fields if self.format and raw is not None else ()
        return {f.name.decode(): sample["raw"][f.offset : f.offset + f.size] for f in fields}


@lru_cache(maxsize=2)
def sampled(run: Run) -> list[Sampled]:
    """For each event that the rules know, and that has an attribute."""
    assert run.header is not None
    repeated = {id(each.again) for each in repeats(run)}
    distinct = (each for each in run.of_type(RecordType.SAMPLE) if id(each) not in repeated)
    samples = by(lambda sample: sample.attribute, distinct)
    free, found = list(run.header.attributes), []
    for event in run.options.events:
        format = tracepoint_format(run, event)
        fitting = [a for a in free if _describes(a, event, format)]
        fitting.sort(key=lambda a: bool(a["exclude_kernel"]) == event.counts_in(kernel=True))
        if own := [each[0] for each in by(lambda a: a["config"], fitting).values()]:
            free = [a for a in free if a not in own]
            found.append(Sampled(event, own, [s for a in own for s in samples.get(a, ())], format))
    return found


def tracepoint_format(run: Run, event: Event) -> EventFormat | None:
    if (text := run.evidence.sampling.tracing.formats.get(event.name)) is None:
        return None
    return event_format(as_bytes(event.name.partition(":")[0]), as_bytes(text))


def is_known(run: Run, event: Event) -> bool:
    return bool(tracepoint_format(run, event) if event.type == TRACEPOINT else event.name)


def _describes(attribute: Attribute, event: Event, format: EventFormat | None) -> bool:
    if attribute["type"] != event.type:
        return False
    if event.type == BREAKPOINT:
        access = sum(_ACCESS[letter] for letter in set(event.access))
        return (attribute["config1"], attribute["bp_type"]) == (event.address, access)
    if event.type == TRACEPOINT:
        return format is not None and attribute["config"] == format.id
    return attribute["config"] & (_WITHOUT_PMU if event.type == HARDWARE else -1) == event.config


def actors_samples(run: Run) -> Iterator[tuple[Sampled, Record]]:
    for source in sampled(run):
        for tid in run.roles:
            yield from ((source, sample) for sample in source.of_thread(tid))


def in_kernel(sample: Record) -> bool:
    return sample.misc & MISC_CPUMODE_MASK == KERNEL


def clock_of(attribute: Attribute | None) -> str:
    """Empty for one that the agent does not read."""
    if attribute is None or not attribute["use_clockid"]:
        return PERF_CLOCK
    return next((name for name, id in CLOCKS.items() if id == attribute["clockid"]), "")


def window(clock: str, began: Readings, ended: Readings) -> range | None:
    """The times that a record can have if it was written between two readings."""
    if clock not in began or clock not in ended:
        return None
    slack = CLOCK_SLACK if clock == PERF_CLOCK else 0
    return range(began[clock] - slack, ended[clock] + slack + 1)
