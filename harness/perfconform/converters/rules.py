"""The rules for converters. Each judges what one converter made of one recording.

A fault breaks one rule: where there is no trace to read, the rules about it examine nothing.
A finding's `cause` names no recording or event, so that reports can tell faults apart.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, zip_longest

from perfconform.common.process import Ending
from perfconform.common.text import printable, quoted
from perfconform.converters.babeltrace import OutOfOrder, Unreadable
from perfconform.converters.conversion import Conversion, differences
from perfconform.converters.document import (
    Document,
    DueSample,
    Invalid,
    agrees,
    due_headers,
    first_frame,
    value_in,
)
from perfconform.converters.expected import has_losses
from perfconform.converters.places import Place
from perfconform.converters.trace import Event, Expected, Trace, Value
from perfconform.results.registry import Registry
from perfconform.results.rule import Check, Finding, Level, Skipped, rule

CTF = "the Common Trace Format specification, 1.8"
MANUAL = "perf-data(1)"
PERF = "tools/perf/util/data-convert-bt.c"
PERF_JSON = "tools/perf/util/data-convert-json.c"
FILE_FORMAT = "perf.data-file-format.txt"
PROTOCOL = "docs/converter-author.md"

_SOME, _THINGS = r"[1-9]\d*", "(event|sample|record|chunk|packet)s?"
_LOSS = re.compile(
    rf"\b(lost {_SOME} {_THINGS}|{_SOME} lost {_THINGS}|{_SOME} {_THINGS} (were |was )?lost)\b",
    re.IGNORECASE,
)
_PERFS_CAUSE = re.compile(rb"^(Failed to .{1,200})\n(?:Failed to .*\n)*Error during", re.MULTILINE)
"""perf's last words are the same whatever kept it from setting a trace up."""
_ACCEPTS_CUT = "the converter exits 0 on a recording that is cut short"
_SAMPLE = "SAMPLE"
_UNSORTED = "it does not sort by time"
_LONGEST, _MOST_LISTED = 200, 32


@rule("converter.converts", Level.REQUIRED, source=MANUAL)
def converts(conversion: Conversion) -> Iterator[Check]:
    """The converter ends with status 0 on a valid recording, without a crash or a hang."""
    if not conversion.scenario.twin:
        finished = conversion.attempt.finished
        cause = _PERFS_CAUSE.search(finished.stderr)
        after = f"after {quoted(cause[1])}, " if cause else ""
        message = f"{after}the converter failed: {finished.detail}"
        words = printable(cause[1]) if cause else finished.detail
        failure = conversion.finding(message, f"it fails on a valid recording: {words}")
        yield None if conversion.attempt.ending is Ending.ACCEPTED else failure


@rule("converter.rejects", Level.REQUIRED, source=f"{FILE_FORMAT}; {PROTOCOL}")
def rejects(conversion: Conversion) -> Iterator[Check]:
    """A damaged recording gets an error, with no crash or hang. For one that only ends early, a
    warning will do, with output that can be read. Neither counts unless the converter takes the
    same recording undamaged.
    """
    attempt, twin = conversion.attempt, conversion.of_twin
    if twin is None:
        return
    if attempt.ending in (Ending.CRASHED, Ending.HUNG):
        detail = attempt.finished.detail
        does = "crashes" if attempt.ending is Ending.CRASHED else "hangs"
        cause = f"it {does} on a damaged recording: {detail}"
        yield conversion.finding(f"the converter did not end by itself: {detail}", cause)
    elif twin.ending is not Ending.ACCEPTED:
        yield Skipped("the converter also fails on this recording without its damage")
    elif attempt.ending is Ending.REJECTED:
        yield None
    elif not conversion.scenario.cut:
        cause = "it accepts a damaged recording"
        yield conversion.finding("the converter exits 0 on a damaged recording", cause)
    elif _words(attempt.said) <= _words(twin.said):
        cause = "it does not say that a recording ends too soon"
        yield conversion.finding(f"{_ACCEPTS_CUT}, without a warning", cause)
    elif conversion.unusable:
        message = f"{_ACCEPTS_CUT}, with unusable output: {conversion.unusable}"
        yield conversion.finding(message, "it leaves unusable output of a cut recording")
    else:
        yield None


@rule("converter.input-unchanged", Level.REQUIRED, source=PROTOCOL)
def input_unchanged(conversion: Conversion) -> Iterator[Check]:
    """The converter leaves the recording as it found it."""
    if not conversion.attempt.input_is_unchanged:
        yield conversion.finding(
            "the converter changed or removed the recording", "it writes to its input"
        )
    elif conversion.attempt.ending is Ending.ACCEPTED:
        yield None


@rule("converter.no-invented-loss", Level.REQUIRED, source=f"{CTF}, 5.2; {PROTOCOL}")
def no_invented_loss(conversion: Conversion) -> Iterator[Check]:
    """If the recording has lost nothing, neither the trace nor the converter says that it has."""
    if isinstance(conversion.read, Trace | Document):
        claims = [f"the trace says that it lacks {loss}" for loss in conversion.trace.losses]
        claims += (
            f"the converter says {quoted(m[0])}" for m in _LOSS.finditer(conversion.attempt.said)
        )
        if claims and not has_losses(conversion.scenario.recording):
            message = f"{claims[0]}, but the recording has lost nothing"
            yield conversion.finding(message, "it reports a loss where there is none")
        else:
            yield None


@rule("converter.readable", Level.REQUIRED, source=CTF)
def readable(conversion: Conversion) -> Iterator[Check]:
    """babeltrace2 reads the whole trace without an error."""
    if isinstance(conversion.read, Trace):
        yield None
    elif isinstance(conversion.read, Unreadable) and not isinstance(conversion.read, OutOfOrder):
        message = f"babeltrace2 cannot read the trace: {conversion.read}"
        yield conversion.finding(message, "it writes a trace that babeltrace2 cannot read")


@rule("converter.time-order", Level.REQUIRED, source=CTF)
def time_order(conversion: Conversion) -> Iterator[Check]:
    """Time never goes backwards in a stream. Events with equal times may come in any order."""
    if isinstance(conversion.read, OutOfOrder):
        yield conversion.finding(f"babeltrace2 cannot read the trace: {conversion.read}", _UNSORTED)
    for before, after in pairwise(conversion.trace.events[:1] + conversion.trace.events):
        if before.time <= after.time:
            yield None
        else:
            yield Finding(f"{_called(after)} comes after {_called(before)}", cause=_UNSORTED)


@rule(
    "converter.events",
    Level.REQUIRED,
    source=f"{MANUAL}, --all; tools/perf/util/session.c, deliver_sample_value",
)
def events(conversion: Conversion) -> Iterator[Check]:
    """Each sample, and each other record that the options ask for, becomes one event with its name
    and time. A sample that reads counters becomes one for each that changed. There are no others.
    """
    for pair in conversion.pairs:
        if pair.expected and not pair.actual:
            yield _about(pair.expected, "is missing", _drops(_type_of(pair.expected)))
        elif pair.actual and not pair.expected:
            type = _type_of(pair.actual)
            message = f"{_called(pair.actual)} comes from no record, or repeats one"
            yield Finding(message, cause=_invents(type), record=type)
        else:
            yield None


@rule("converter.values", Level.REQUIRED, source=PERF)
def values(conversion: Conversion) -> Iterator[Check]:
    """Each field has its record's value. A byte that is not printable text is written `\\xNN`."""
    for expected, actual, wrong in conversion.matched():
        for name, value in expected.fields.items():
            if name not in wrong:
                yield None
            elif name in actual.fields:
                wanted, got = (
                    _shown(value, name, expected),
                    _shown(actual.fields[name], name, expected),
                )
                fault, cause = f"has {name} = {got}; expected {wanted}", _alters(expected, name)
                yield _about(expected, fault, cause, name, wanted, got)
            else:
                yield _about(expected, f"has no field {name}", _alters(expected, name), name)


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
        message = f"one stream holds the CPUs {sorted(cpus)}"
        yield None if len(cpus) == 1 else Finding(message, cause="it mixes CPUs in a stream")
    for cpu, count in Counter(cpu for cpus in stream_cpus for cpu in cpus).items():
        message, cause = f"CPU {cpu} has {count} streams", "it gives a CPU several streams"
        yield None if count == 1 else Finding(message, cause=cause)


@rule("converter.types", Level.SAME_AS_PERF, source=PERF)
def types(conversion: Conversion) -> Iterator[Check]:
    """An event has perf's fields in perf's order, each with its size, sign and number base."""
    classes = {(e.name, e.types): _type_of(e) for e, _, _ in conversion.matched()}
    for (name, wanted), type in classes.items():
        declared = [fields for other, fields in conversion.trace.classes if other == name]
        closest = max(declared, key=lambda fields: len({*fields} & {*wanted}), default=())
        if wanted in declared:
            yield None
            continue
        perfs, own = next(pair for pair in zip_longest(wanted, closest) if pair[0] != pair[1])
        expected, actual = (" ".join(reversed(f)) if f else "nothing" for f in (perfs, own))
        message = f"{name} declares {printable(actual)} where perf has {expected}"
        finding = Finding(message, expected=expected, actual=printable(actual))
        if perfs and own and perfs[0] == own[0]:
            yield replace(finding, cause="it gives fields other types than perf does")
        else:
            cause = "it declares other fields than perf does, or in another order"
            yield replace(finding, cause=cause, record=type, field=perfs[0] if perfs else None)


@rule("converter.clock", Level.REQUIRED, source=f"{MANUAL}, --tod; {CTF}, Clocks")
def clock(conversion: Conversion) -> Iterator[Check]:
    """The trace's clock counts nanoseconds. Its offset is 0, or with `--tod` leads to the time of
    day."""
    if actual := conversion.trace.clock:
        for what in "frequency", "offset":
            wanted, got = getattr(conversion.expected.clock, what), getattr(actual, what)
            yield _unless_equal(f"the clock's {what}", str(wanted), str(got))
    elif conversion.trace.events:
        yield Finding("the trace has no clock")


@rule("converter.environment", Level.SAME_AS_PERF, source=PERF)
def environment(conversion: Conversion) -> Iterator[Check]:
    """The trace's environment names the recording's host, release, perf version and machine, as
    perf's does."""
    if conversion.trace.events:
        for key, value in conversion.expected.environment.items():
            actual = conversion.trace.environment.get(key)
            shown = "absent" if actual is None else quoted(actual)
            yield _unless_equal(f"the environment's {key}", quoted(value), shown)


@rule("converter.json-valid", Level.REQUIRED, source=f"RFC 8259; {PERF_JSON}")
def json_valid(conversion: Conversion) -> Iterator[Check]:
    """The JSON output is valid, in UTF-8, with no repeated key, and has the members
    `linux-perf-json-version`, `headers` and `samples`."""
    if isinstance(conversion.read, Document):
        yield None
    elif isinstance(conversion.read, Invalid):
        cause = f"it writes JSON that is not valid: {conversion.read}"
        yield conversion.finding(f"the document is not valid: {conversion.read}", cause)


@rule("converter.json-samples", Level.REQUIRED, source=PERF_JSON)
def json_samples(conversion: Conversion) -> Iterator[Check]:
    """Each sample is in the JSON once, with its time to the nanosecond. One that reads counters is
    there once for each that changed. There are no others."""
    for due, sample in conversion.json_pairs:
        if due and not sample:
            message = f"{_json_called(due)} is missing"
            yield Finding(message, due.offset, cause=_drops(_SAMPLE), record=_SAMPLE)
        elif sample and not due:
            message = (
                f"the sample at time {sample['timestamp']} comes from no record, or repeats one"
            )
            yield Finding(message, cause=_invents(_SAMPLE), record=_SAMPLE)
        else:
            yield None


@rule("converter.json-values", Level.REQUIRED, source=PERF_JSON)
def json_values(conversion: Conversion) -> Iterator[Check]:
    """A sample in the JSON has its pid, tid and CPU, the thread's name at its time, and each
    address of its call chain, or else its ip. A tracepoint's strings, if they are there, are the
    recorded ones."""
    for due, sample in conversion.json_pairs:
        if not (due and sample):
            continue
        wrong = differences(due, sample)
        for key, value in wrong.items():
            wanted, got = _json_shown(value), _json_shown(value_in(sample, key))
            message = f"{_json_called(due)} has {key} = {got}; expected {wanted}"
            cause = _wrong(_SAMPLE, key)
            yield Finding(message, due.offset, wanted, got, cause, record=_SAMPLE, field=key)
        if not wrong:
            yield None


@rule("converter.json-symbols", Level.REQUIRED, source=PERF_JSON)
def json_symbols(conversion: Conversion) -> Iterator[Check]:
    """Where the binaries are at hand, the sampled frame in the JSON has its function as `symbol`,
    and its file as `dso`. A converter may leave out either key, if it always does."""
    places = conversion.scenario.places
    frames = [
        (due, first_frame(sample))
        for due, sample in (conversion.json_pairs if places else ())
        if due and sample
    ]
    keys = [key for key in Place._fields if any(key in frame for _, frame in frames)]
    if frames and not keys:
        yield Skipped("the converter names no functions and no files")
    for due, frame in frames:
        for key in keys:
            right, actual = getattr(places[due.time], key), frame.get(key)
            is_path = key == "dso" and isinstance(actual, str) and actual.endswith(f"/{right}")
            wanted, got = _json_shown(right), _json_shown(actual)
            message = f"{_json_called(due)} has {key} = {got}; expected {wanted}"
            finding = Finding(message, due.offset, wanted, got, field=key)
            yield None if actual == right or is_path else finding


@rule("converter.json-order", Level.SAME_AS_PERF, source=PERF_JSON)
def json_order(conversion: Conversion) -> Iterator[Check]:
    """The JSON's samples are in time order."""
    samples = conversion.read.samples if isinstance(conversion.read, Document) else []
    for before, after in pairwise(sample["timestamp"] for sample in samples):
        message = f"the sample at time {after} comes after the one at {before}"
        yield None if before <= after else Finding(message, cause=_UNSORTED)


@rule("converter.json-headers", Level.REQUIRED, source=PERF_JSON)
def json_headers(conversion: Conversion) -> Iterator[Check]:
    """The JSON's headers have the recorded host, release, architecture, perf version and command
    line."""
    if isinstance(conversion.read, Document):
        for key, value in due_headers(conversion.scenario.recording).items():
            actual = conversion.read.headers.get(key)
            message = f"the header {key} is {_json_shown(actual)}; expected {_json_shown(value)}"
            cause = f"it writes a wrong {key} into the headers"
            yield None if agrees(value, actual) else Finding(message, cause=cause, field=key)


RULES = Registry.defined_in(__name__)


def _words(text: str) -> set[str]:
    """Without what differs between any two runs: figures, their units, plurals and paths."""
    prose = re.sub(r"\S*[\d/]\S*", " ", text)
    return {word.removesuffix("s") for word in re.findall(r"\w{3,}", prose)}


def _json_called(due: DueSample) -> str:
    return f"the sample at time {due.time}, from the record at {due.offset:#x},"


def _json_shown(value: object) -> str:
    if isinstance(value, tuple | list):
        return _listed([hex(v) if isinstance(v, int) else _json_shown(v) for v in value])
    if isinstance(value, bytes | str):
        return quoted(value[:_LONGEST]) + f"... ({len(value)} long)" * (len(value) > _LONGEST)
    return "nothing" if value is None else printable(str(value)[:_LONGEST])


def _listed(items: list[str]) -> str:
    if len(items) <= _MOST_LISTED:
        return f"[{', '.join(items)}]"
    return f"[{', '.join(items[:_MOST_LISTED])}, and {len(items) - _MOST_LISTED} more]"


def _in_expected_stream(conversion: Conversion, *, samples: bool) -> Iterator[Check]:
    for expected, actual, _ in conversion.matched():
        if expected.is_sample == samples:
            fault = f"has cpu_id {'absent' if actual.cpu is None else actual.cpu}"
            if actual.cpu == expected.cpu:
                yield None
            else:
                cause = (
                    _wrong(_SAMPLE, "cpu") if samples else "it puts records on other CPUs than perf"
                )
                yield _about(expected, f"{fault}; expected {expected.cpu}", cause, "cpu_id")


def _type_of(event: Event) -> str:
    """Of the record that it comes from."""
    return event.name[5:].upper() if re.fullmatch(r"perf_[a-z2]+", event.name) else _SAMPLE


def _drops(type: str) -> str:
    return f"it drops {type} records"


def _invents(type: str) -> str:
    return f"it invents or repeats {type} records"


def _wrong(type: str, field: str) -> str:
    return f"it writes a wrong {field} for {type} records"


def _alters(event: Expected, field: str) -> str:
    """In the same words as for JSON. The fields of a tracepoint, or the slots, count as one."""
    type = _type_of(event)
    if type == _SAMPLE and not field.startswith("perf_"):
        return _wrong(type, "payload")
    field = re.sub(r"^perf_|_size$", "", field)
    return _wrong(type, "namespace" if field.endswith(("_dev", "_ino")) else field)


def _called(event: Event) -> str:
    return f"{printable(event.name)} at time {event.time}"


def _about(
    event: Expected,
    fault: str,
    cause: str,
    field: str | None = None,
    expected: str | None = None,
    actual: str | None = None,
) -> Finding:
    message = f"{_called(event)}, from the record at {event.offset:#x}, {fault}"
    return Finding(
        message, event.offset, expected, actual, cause, record=_type_of(event), field=field
    )


def _unless_equal(what: str, expected: str, actual: str) -> Check:
    if actual == expected:
        return None
    return Finding(f"{what} is {actual}; expected {expected}", expected=expected, actual=actual)


def _shown(value: Value, field: str, event: Expected) -> str:
    if isinstance(value, str):
        return quoted(value)
    if isinstance(value, tuple):
        return _listed([_shown(element, field, event) for element in value])
    return hex(value) if "hex" in dict(event.types)[field] else str(value)
