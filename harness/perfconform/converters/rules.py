"""The rules for converters. Each judges the trace that one converter made of one recording."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, zip_longest

from perfconform.common.text import printable, quoted
from perfconform.converters.compare import Pair, pair_up
from perfconform.converters.trace import Event, Expected, ExpectedTrace, Trace, Value
from perfconform.results.rule import Check, Finding, Level, Rule, RuleSet

CTF = "the Common Trace Format specification, 1.8"
MANUAL = "perf-data(1)"
PERF = "tools/perf/util/data-convert-bt.c"


@dataclass(frozen=True)
class Conversion:
    expected: ExpectedTrace
    trace: Trace

    @cached_property
    def pairs(self) -> list[Pair]:
        return list(pair_up(self.expected.events, self.trace))

    def matched(self) -> Iterator[tuple[Expected, Event, tuple[str, ...]]]:
        return (
            (p.expected, p.actual, p.differences) for p in self.pairs if p.expected and p.actual
        )


CONVERTS = Rule(
    "converter.converts",
    Level.REQUIRED,
    "The converter ends with status 0 on a valid recording, without a crash or a hang.",
    MANUAL,
)
READABLE = Rule(
    "converter.readable", Level.REQUIRED, "babeltrace2 reads the whole trace without an error.", CTF
)
TRACE_RULES = RuleSet[Conversion]()
rule = TRACE_RULES.rule


@rule("converter.time-order", Level.REQUIRED, source=CTF)
def time_order(conversion: Conversion) -> Iterator[Check]:
    """Time never goes backwards in a stream. Events with equal times may come in any order."""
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
                yield _about(expected, f"has {name} = {got}; expected {wanted}", wanted, got)
            else:
                yield _about(expected, f"has no field {name}")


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
    expected, actual = conversion.expected.clock, conversion.trace.clock
    if actual:
        for what in "frequency", "offset":
            wanted, got = getattr(expected, what), getattr(actual, what)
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


TIME_ORDER = TRACE_RULES["converter.time-order"]
RULES = [CONVERTS, READABLE, *TRACE_RULES]


def _in_expected_stream(conversion: Conversion, *, samples: bool) -> Iterator[Check]:
    for expected, actual, _ in conversion.matched():
        if expected.is_sample == samples:
            fault = f"has cpu_id {'absent' if actual.cpu is None else actual.cpu}"
            is_right = actual.cpu == expected.cpu
            yield None if is_right else _about(expected, f"{fault}; expected {expected.cpu}")


def _called(event: Event) -> str:
    return f"{printable(event.name)} at time {event.time}"


def _about(
    event: Expected, fault: str, expected: str | None = None, actual: str | None = None
) -> Finding:
    message = f"{_called(event)}, from the record at {event.offset:#x}, {fault}"
    return Finding(message, event.offset, expected, actual)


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
