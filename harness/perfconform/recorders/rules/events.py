"""The attributes, and what the file says about its events, against the flags."""

import re
from collections.abc import Iterator

from perfconform.common.text import as_bytes, as_text, quoted
from perfconform.evidence.conditions import CLOCKS
from perfconform.evidence.events import BREAKPOINT, SOFTWARE, TRACEPOINT, Event, read_event
from perfconform.evidence.series import Readings
from perfconform.files.scan import in_attribute, in_feature
from perfconform.perfdata import Attribute, Feature, SampleType
from perfconform.perfdata.constants import ReadFormat
from perfconform.recorders.rules.base import FILE_FORMAT, PERF_RECORD, uapi
from perfconform.recorders.rules.run import Run
from perfconform.recorders.rules.sampled import Sampled, is_known, sampled
from perfconform.results.rule import Check, Finding, Level, Skipped, rule

_DUMMY = SOFTWARE, read_event("dummy").config
_SAMPLE_BITS = {
    "call-graph": SampleType.CALLCHAIN,
    "call-graph-mode": SampleType.CALLCHAIN,
    "data": SampleType.ADDR,
    "timestamp": SampleType.TIME,
    "sample-cpu": SampleType.CPU,
    "sample-period": SampleType.PERIOD,
    "sample-identifier": SampleType.IDENTIFIER,
    "user-regs": SampleType.REGS_USER,
    "intr-regs": SampleType.REGS_INTR,
    "phys-data": SampleType.PHYS_ADDR,
    "data-page-size": SampleType.DATA_PAGE_SIZE,
    "code-page-size": SampleType.CODE_PAGE_SIZE,
    "transaction": SampleType.TRANSACTION,
    "all-cgroups": SampleType.CGROUP,
}
_RESTRICTIONS = {
    "exclude_idle": "I",
    "exclude_host": "G",
    "inherit_thread": "",
    "remove_on_exec": "",
    "sigtrap": "",
}
"""Each bit, with the modifier that asks for it."""
_WEIGHTS = SampleType.WEIGHT | SampleType.WEIGHT_STRUCT
_TIMES = ReadFormat.TOTAL_TIME_ENABLED | ReadFormat.TOTAL_TIME_RUNNING
_DEFAULT_DUMP = 8192
_SECOND = 1_000_000_000
_SAFE_RATE = 1000
_WALL_CLOCK_SLACK = 100_000_000
"""Nanoseconds between a recorder's readings of two clocks, on a busy machine."""


@rule("header.events", Level.REQUIRED, source=uapi("struct perf_event_attr"))
def header_events(run: Run) -> Iterator[Check]:
    """Each event that was asked for has an attribute, with its rate and its sample fields. A
    clock's period may stand for the same frequency, and the other way round."""
    described = {source.event: source for source in sampled(run)}
    for event in run.options.events:
        if is_known(run, event) and event not in described:
            yield Finding(f"no attribute describes the event {_title(event)}")
        elif event in described and event.name != "dummy":
            attribute = described[event].attribute
            settings = _counting(run, event)
            if event.takes_samples:
                settings |= _rate(run, event, attribute) | _fields(run, event, attribute)
            yield from (_setting(attribute, event, *setting) for setting in settings.items())


def _title(event: Event) -> str:
    return event.text if event.type == BREAKPOINT else event.name


def _counting(run: Run, event: Event) -> dict[str, int]:
    settings: dict[str, int] = {}
    if set(event.modifiers) & set("uk"):
        settings["exclude_kernel"] = not event.counts_in(kernel=True)
        settings["exclude_user"] = not event.counts_in(kernel=False)
    if "p" in event.modifiers:
        settings["precise_ip"] = event.modifiers.count("p")
    if event.length:
        settings["config2"] = event.length
    if "no-inherit" in run.options:
        settings["inherit"] = 0
    if clock := run.options.last("clockid"):
        settings |= {"use_clockid": 1, "clockid": CLOCKS[clock]}
    return settings


def _rate(run: Run, event: Event, attribute: Attribute) -> dict[str, int]:
    terms = {name: value for name, value in event.terms if value.isdecimal()}
    period = terms.get("period") or ("freq" not in terms and run.options.last("period"))
    frequency = terms.get("freq") or run.options.last("frequency")
    # A recorder may lower the rate: to kernel.perf_event_max_sample_rate, or to a cautious one.
    asked = int(frequency or 0)
    lowest = min(asked, _SAFE_RATE, run.evidence.sampling.max_sample_rate or _SAFE_RATE)
    if event.is_clock and (period or frequency) and bool(period) == bool(attribute["freq"]):
        # The kernel itself turns a clock's frequency into a period in nanoseconds.
        exact, given = _SECOND / int(period or frequency), attribute["sample_period"]
        if abs(given - exact) < (exact / 100 if period else 1):
            return {}
        if not period and lowest and exact <= given < _SECOND / lowest + 1:
            return {}
    if period:
        return {"freq": 0, "sample_period": int(period)}
    if frequency:
        given = attribute["sample_period"]
        return {"freq": 1, "sample_period": given if lowest <= given <= asked else asked}
    return {}


def _fields(run: Run, event: Event, attribute: Attribute) -> dict[str, int]:
    options, given, settings = run.options, attribute["sample_type"], {}
    bits: int = SampleType.IP | SampleType.TID
    for feature, bit in _SAMPLE_BITS.items():
        bits |= bit if feature in options else 0
    bits |= SampleType.WEIGHT if "weight" in options and not given & _WEIGHTS else 0
    bits |= SampleType.RAW if event.type == TRACEPOINT else 0
    # At a frequency the kernel keeps changing the period, and nothing else says what it was.
    bits |= SampleType.PERIOD if attribute["freq"] and not event.is_clock else 0
    if "S" in event.modifiers:
        bits |= SampleType.READ
        reads = ReadFormat.ID | (ReadFormat.GROUP if event.leader is not None else 0)
        reads |= _TIMES if "running-time" in options else 0
        settings["read_format"] = int(attribute["read_format"] | reads)
    mode, _, size = options.last("call-graph-mode").partition(",")
    if mode == "dwarf":
        bits |= SampleType.REGS_USER | SampleType.STACK_USER
        settings["sample_stack_user"] = -(-int(size or _DEFAULT_DUMP) // 8) * 8
    elif run.scenario.has_series and bits & SampleType.CALLCHAIN:
        limit = run.evidence.sampling.max_stack
        depth = min(int(size or limit), limit)
        if depth < limit or attribute["sample_max_stack"]:
            settings["sample_max_stack"] = depth
        if event.counts_in(kernel=False) and not given & SampleType.STACK_USER:
            settings["exclude_callchain_user"] = "kernel-callchains" in options
        if event.counts_in(kernel=True) and not run.scenario.unprivileged:
            settings["exclude_callchain_kernel"] = "user-callchains" in options
    return {"sample_type": int(given | bits)} | settings


def _setting(attribute: Attribute, event: Event, field: str, right: int) -> Check:
    if attribute[field] == right:
        return None
    actual, expected = str(attribute[field]), str(int(right))
    message = f"the attribute of {_title(event)} has {field} {actual}; expected {expected}"
    if field == "sample_type":
        lacking = SampleType(right & ~attribute[field])
        message += f", with {lacking.name}"
    return in_attribute(attribute, field, message, expected, actual)


@rule("events.unrestricted", Level.REQUIRED, source=uapi("struct perf_event_attr"))
def events_unrestricted(run: Run) -> Iterator[Check]:
    """An event's attribute leaves out no idle time, host, child process or program after an exec,
    and signals nobody, unless a modifier asks for that."""
    for source in (source for source in sampled(run) if source.event.takes_samples):
        event, attribute = source.event, source.attribute
        unasked = (bit for bit, letter in _RESTRICTIONS.items() if letter not in [*event.modifiers])
        yield from (_setting(attribute, event, bit, 0) for bit in unasked)


@rule("events.only", Level.RECOMMENDED, source=f"{PERF_RECORD}, -e")
def events_only(run: Run) -> Iterator[Check]:
    """Besides dummy events, which only track tasks, there is no event that nobody asked for."""
    assert run.header is not None
    events = run.options.events
    if not events or len(sampled(run)) < len(events):
        return
    asked = {attribute for source in sampled(run) for attribute in source.attributes}
    for attribute in run.header.attributes:
        kind = attribute["type"], attribute["config"]
        message = f"the attribute of type {kind[0]} and config {kind[1]:#x} is of no event in -e"
        is_right = attribute in asked or kind == _DUMMY
        yield None if is_right else in_attribute(attribute, "config", message, "none", kind[1])


@rule("events.names", Level.REQUIRED, source=f"{FILE_FORMAT}, HEADER_EVENT_DESC")
def events_names(run: Run) -> Iterator[Check]:
    """Where the file names an event, that name stands for this event and no other. One that was
    given a name has it."""
    assert run.header is not None
    feature = run.header.features.get("event_desc")
    for source in sampled(run):
        if (name := source.attribute.name) is None:
            if given := dict(source.event.terms).get("name"):
                yield Finding(f"the event {source.event} has no name", expected=quoted(given))
            else:
                yield Skipped("the recording does not name its events")
            continue
        message = f"the event {source.event} is called {quoted(name)}"
        if _is_called(source, as_text(name)):
            yield None
        elif feature:
            yield in_feature(feature, message, str(source.event), quoted(name))
        else:
            yield Finding(message, expected=str(source.event), actual=quoted(name))


def _is_called(source: Sampled, name: str) -> bool:
    event = source.event
    if given := dict(event.terms).get("name"):
        return name == given
    # perf puts a hybrid CPU's PMU around the name, and keeps a tracepoint's without modifiers.
    named = read_event(re.sub(r"^\w+/([a-z-]+)/", r"\1:", name))
    if (named.name, named.address) != (event.name, event.address):
        return False
    if named.type == BREAKPOINT and ":" in name[4:] and set(named.access) != set(event.access):
        return False
    modes = [not source.attribute[f"exclude_{mode}"] for mode in ("user", "kernel")]
    says_nothing = named.counts_in(kernel=False) and named.counts_in(kernel=True)
    return says_nothing or modes == [named.counts_in(kernel) for kernel in (False, True)]


@rule("events.described", Level.REQUIRED, source=f"{FILE_FORMAT}, HEADER_EVENT_DESC")
def events_described(run: Run) -> Iterator[Check]:
    """EVENT_DESC repeats each attribute in every field, since some readers go by that copy."""
    assert run.header is not None
    feature = run.header.features.get("event_desc")
    if feature is None or feature.damage:
        return
    for copy, attribute in zip(feature.value or (), run.header.attributes, strict=False):
        # The word of flags comes last, so that a flag is named if one differs.
        for field in sorted(attribute.fields, key="flags".__eq__):
            if copy[field] != attribute[field]:
                yield _says(feature, f"an attribute with {field}", copy[field], attribute[field])
                break
        else:
            yield None


@rule("events.groups", Level.REQUIRED, source=f"{FILE_FORMAT}, HEADER_GROUP_DESC")
def events_groups(run: Run) -> Iterator[Check]:
    """GROUP_DESC lists each group of the flags and no other, by its leader's place and size."""
    assert run.header is not None
    sources, feature = sampled(run), run.header.features.get("group_desc")
    if len(sources) != len(run.options.events) or any(len(s.attributes) > 1 for s in sources):
        return
    places = {attribute: place for place, attribute in enumerate(run.header.attributes)}
    sizes = [sum(other.event.leader == s.event.position for other in sources) for s in sources]
    right = [(places[s.attribute], n) for s, n in zip(sources, sizes, strict=True) if n > 1]
    if feature is None:
        yield from [Finding("the GROUP_DESC feature is missing")] * bool(right)
    elif sources and not feature.damage:
        listed = [(group["leader_idx"], group["nr_members"]) for group in feature.value]
        actual = [group for group in listed if group[1] != 1]
        yield _says(feature, "the leaders and sizes", sorted(actual), sorted(right))


def _says(feature: Feature, what: str, actual: object, right: object) -> Check:
    message = f"the {feature.name.upper()} feature has {what} {actual}; expected {right}"
    return None if actual == right else in_feature(feature, message, str(right), str(actual))


@rule("events.formats", Level.REQUIRED, source=f"{FILE_FORMAT}, HEADER_TRACING_DATA")
def events_formats(run: Run) -> Iterator[Check]:
    """TRACING_DATA holds each tracepoint's format as tracefs has it, and this machine's sizes."""
    assert run.header is not None
    formats = [source.format for source in sampled(run) if source.format]
    feature, tracing = run.header.features.get("tracing_data"), run.evidence.sampling.tracing
    if formats and feature is None:
        yield Finding("there is a tracepoint, and the TRACING_DATA feature is missing")
    if not formats or feature is None or feature.damage:
        return
    stored = {(format.system, format.name): format.text for format in feature.value["formats"]}
    texts = {
        f"the format of {as_text(f.system)}:{as_text(f.name or b'')}": (
            stored.get((f.system, f.name), b""),
            f.text,
        )
        for f in formats
    }
    for name in ("header_page", "header_event"):
        texts[name] = feature.value[name], as_bytes(getattr(tracing, name))
    for what, (text, right) in texts.items():
        lines = zip([*text.splitlines(), b""], [*right.splitlines(), b""], strict=False)
        line, expected = next((pair for pair in lines if pair[0] != pair[1]), (b"", b""))
        yield _says(feature, f"in {what} the line", quoted(line), quoted(expected))
    big_endian = run.header.attributes[0].byte_order == "big"
    truth = {"page_size": tracing.page_size, "big_endian": int(big_endian), "long_size": 8}
    yield from (_says(feature, name, feature.value[name], right) for name, right in truth.items())
    # By the version, a reader knows whether the names of tasks follow.
    version = b"0.5" if feature.value["saved_cmdlines"] is None else b"0.6"
    yield _says(feature, "version", quoted(feature.value["version"]), quoted(version))


@rule("events.clock", Level.REQUIRED, source=f"{FILE_FORMAT}, HEADER_CLOCKID and HEADER_CLOCK_DATA")
def events_clock(run: Run) -> Iterator[Check]:
    """CLOCK_DATA names the events' clock, with a reading of it and of the wall clock from one
    moment. CLOCKID holds that clock's resolution."""
    assert run.header is not None
    features, sampling = run.header.features, run.evidence.sampling
    attribute = next(iter(run.header.attributes), None)
    data, resolution = features.get("clock_data"), features.get("clockid")
    if not (sampling.began and attribute):
        return
    if attribute["use_clockid"] and not (data or resolution):
        yield Skipped("the recording has no CLOCKID or CLOCK_DATA feature")
    if resolution and not resolution.damage and not sampling.coarse_clocks:
        yield _says(resolution, "a resolution in nanoseconds of", resolution.value, 1)
    if data is None or data.damage or "clockid" not in data.value:
        return
    right = attribute["clockid"] if attribute["use_clockid"] else "none, without use_clockid"
    yield (wrong := _says(data, "clockid", data.value["clockid"], right))
    if not wrong and (clock := next((n for n, id in CLOCKS.items() if id == right), "")):
        yield _readings(data, clock, sampling.began, sampling.ended)


@rule("events.wall-clock", Level.RECOMMENDED, source=f"{FILE_FORMAT}, HEADER_CLOCK_DATA")
def events_wall_clock(run: Run) -> Iterator[Check]:
    """Under `-k` there is a CLOCK_DATA feature. Without it, no reader can give a time of day."""
    assert run.header is not None
    if "clockid" in run.options:
        message = "-k names a clock, and the CLOCK_DATA feature is missing"
        yield None if "clock_data" in run.header.features else Finding(message)


def _readings(data: Feature, clock: str, began: Readings, ended: Readings) -> Check:
    time, wall = data.value["clockid_time_ns"], data.value["wall_clock_ns"]
    least, most = sorted(time + own["realtime"] - own[clock] for own in (began, ended))
    if least - _WALL_CLOCK_SLACK <= wall <= most + _WALL_CLOCK_SLACK:
        return None  # readers use only the difference, so any moment will do
    if not began[clock] <= time <= ended[clock]:
        return _says(data, "clockid_time_ns", time, f"{began[clock]} to {ended[clock]}")
    return _says(data, "wall_clock_ns", wall, f"about {least}")
