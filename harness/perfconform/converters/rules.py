"""The rules for converters. Each judges the trace that one converter made of one recording.

A fault breaks one rule: where there is no trace to read, the rules about it examine nothing.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, zip_longest

from perfconform.common.process import Ending, Finished
from perfconform.common.text import printable, quoted
from perfconform.converters.babeltrace import OutOfOrder, Unreadable
from perfconform.converters.compare import Pair, pair_up
from perfconform.converters.expected import expected_trace
from perfconform.converters.scenarios import Scenario
from perfconform.converters.trace import Event, Expected, ExpectedTrace, Trace, Value
from perfconform.results.registry import Registry
from perfconform.results.rule import Check, Finding, Level, rule

CTF = "the Common Trace Format specification, 1.8"
MANUAL = "perf-data(1)"
PERF = "tools/perf/util/data-convert-bt.c"


@dataclass(frozen=True)
class Conversion:
    scenario: Scenario
    finished: Finished
    read: Trace | Unreadable | None
    """What babeltrace2 made of the trace. None if the converter failed."""

    @cached_property
    def expected(self) -> ExpectedTrace:
        return expected_trace(self.scenario.recording, self.scenario.options)

    @property
    def trace(self) -> Trace:
        return self.read if isinstance(self.read, Trace) else Trace([], {}, None, [], {}, False)

    @cached_property
    def pairs(self) -> list[Pair]:
        return list(pair_up(self.expected.events, self.trace)) if self.read is self.trace else []

    def finding(self, message: str) -> Finding:
        about = f"the recording, {self.scenario.recording.name}: {self.scenario.about}"
        return Finding(message, excerpt=(about,))

    def matched(self) -> Iterator[tuple[Expected, Event, tuple[str, ...]]]:
        return (
            (p.expected, p.actual, p.differences) for p in self.pairs if p.expected and p.actual
        )


@rule("converter.converts", Level.REQUIRED, source=MANUAL)
def converts(conversion: Conversion) -> Iterator[Check]:
    """The converter ends with status 0 on a valid recording, without a crash or a hang."""
    failure = conversion.finding(f"the converter failed: {conversion.finished.detail}")
    yield None if conversion.finished.ending is Ending.ACCEPTED else failure


@rule("converter.readable", Level.REQUIRED, source=CTF)
def readable(conversion: Conversion) -> Iterator[Check]:
    """babeltrace2 reads the whole trace without an error."""
    if isinstance(conversion.read, Trace):
        yield None
    elif conversion.read and not isinstance(conversion.read, OutOfOrder):
        yield conversion.finding(f"babeltrace2 cannot read the trace: {conversion.read}")


@rule("converter.time-order", Level.REQUIRED, source=CTF)
def time_order(conversion: Conversion) -> Iterator[Check]:
    """Time never goes backwards in a stream. Events with equal times may come in any order."""
    if isinstance(conversion.read, OutOfOrder):
        yield conversion.finding(f"babeltrace2 cannot read the trace: {conversion.read}")
    for before, after in pairwise(conversion.trace.events[:1] + conversion.trace.events):
        in_order = before.time <= after.time
        yield None if in_order else Finding(f"{_called(after)} comes after {_called(before)}")


@rule("converter.events", Level.REQUIRED, source=MANUAL)
def events(conversion: Conversion) -> Iterator[Check]:
    """Each sample, and each other record that the options ask for, becomes one event with its name
    and time. A sample that reads counters becomes one for each that changed. There are no others.
    """
    for pair in conversion.pairs:
        if pair.expected and not pair.actual:
            yield _about(pair.expected, "is missing")
        elif pair.actual and not pair.expected:
            yield Finding(f"{_called(pair.actual)} comes from no record, or repeats one")
        else:
            yield None


@rule("converter.values", Level.REQUIRED, source=PERF)
def values(conversion: Conversion) -> Iterator[Check]:
    """Each field has its record's value. A byte that is not printable text is written `\\xNN`."""
    for expected, actual, differences in conversion.matched():
        for name, value in expected.fields.items():
            if name not in differences:
                yield None
            elif name in actual.fields:
                wanted, got = (
                    _shown(value, name, expected),
                    _shown(actual.fields[name], name, expected),
                )
                yield _about(expected, f"has {name} = {got}; expected {wanted}", name, wanted, got)
            else:
                yield _about(expected, f"has no field {name}", name)


@rule("converter.cpu", Level.REQUIRED, source=PERF)
def cpu(conversion: Conversion) -> Iterator[Check]:
    """A sample is in a packet whose `cpu_id` is the CPU that took it."""
    yield from _in_expected_stream(conversion, samples=True)


@rule("converter.non-sample-cpu", Level.SAME_AS_PERF, source=PERF)
def non_sample_cpu(conversion: Conversion) -> Iterator[Check]:
    """An event that is not a sample is in the stream of CPU 0, whichever CPU wrote its record."""
    yield from _in_expected_stream(conversion, samples=False)


@rule("converter.streams", Level.SAME_AS_PERF, source=PERF)
def streams(conversion: Conversion) -> Iterator[Check]:
    """Each CPU has one stream, and each stream one CPU."""
    stream_cpus = conversion.trace.stream_cpus.values()
    for cpus in stream_cpus:
        yield None if len(cpus) == 1 else Finding(f"one stream holds the CPUs {sorted(cpus)}")
    for cpu, count in Counter(cpu for cpus in stream_cpus for cpu in cpus).items():
        yield None if count == 1 else Finding(f"CPU {cpu} has {count} streams")


@rule("converter.types", Level.SAME_AS_PERF, source=PERF)
def types(conversion: Conversion) -> Iterator[Check]:
    """An event has perf's fields in perf's order, each with its size, sign and number base."""
    for name, wanted in dict.fromkeys((e.name, e.types) for e, _, _ in conversion.matched()):
        declared = [fields for other, fields in conversion.trace.classes if other == name]
        closest = max(declared, key=lambda fields: len({*fields} & {*wanted}), default=())
        if wanted in declared:
            yield None
            continue
        expected, actual = (
            " ".join(reversed(field)) if field else "nothing"
            for field in next(pair for pair in zip_longest(wanted, closest) if pair[0] != pair[1])
        )
        message = f"{name} declares {printable(actual)} where perf has {expected}"
        yield Finding(message, expected=expected, actual=printable(actual))


@rule("converter.clock", Level.REQUIRED, source=MANUAL)
def clock(conversion: Conversion) -> Iterator[Check]:
    """The clock counts nanoseconds. Its offset is 0, or with `--tod` leads to the time of day."""
    if actual := conversion.trace.clock:
        for what in "frequency", "offset":
            wanted, got = getattr(conversion.expected.clock, what), getattr(actual, what)
            yield _unless_equal(f"the clock's {what}", str(wanted), str(got))
    elif conversion.trace.events:
        yield Finding("the trace has no clock")


@rule("converter.environment", Level.SAME_AS_PERF, source=PERF)
def environment(conversion: Conversion) -> Iterator[Check]:
    """The environment names the recording's host, release, perf version and machine, as perf's."""
    if conversion.trace.events:
        for key, value in conversion.expected.environment.items():
            actual = conversion.trace.environment.get(key)
            shown = "absent" if actual is None else quoted(actual)
            yield _unless_equal(f"the environment's {key}", quoted(value), shown)


RULES = Registry.defined_in(__name__)


def _in_expected_stream(conversion: Conversion, *, samples: bool) -> Iterator[Check]:
    for expected, actual, _ in conversion.matched():
        if expected.is_sample == samples:
            fault = f"has cpu_id {'absent' if actual.cpu is None else actual.cpu}"
            is_right = actual.cpu == expected.cpu
            yield (
                None
                if is_right
                else _about(expected, f"{fault}; expected {expected.cpu}", "cpu_id")
            )


def _called(event: Event) -> str:
    return f"{printable(event.name)} at time {event.time}"


def _about(
    event: Expected,
    fault: str,
    field: str | None = None,
    expected: str | None = None,
    actual: str | None = None,
) -> Finding:
    message = f"{_called(event)}, from the record at {event.offset:#x}, {fault}"
    return Finding(message, event.offset, expected, actual, field=field)


def _unless_equal(what: str, expected: str, actual: str) -> Check:
    if actual == expected:
        return None
    return Finding(f"{what} is {actual}; expected {expected}", expected=expected, actual=actual)


def _shown(value: Value, field: str, event: Expected) -> str:
    if isinstance(value, str):
        return quoted(value)
    if isinstance(value, tuple):
        return f"[{', '.join(_shown(element, field, event) for element in value)}]"
    return hex(value) if "hex" in dict(event.types)[field] else str(value)
