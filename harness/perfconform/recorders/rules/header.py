"""The header, attributes and features, against the machine and the flags."""

from collections.abc import Iterator
from typing import Any

from perfconform.common.text import as_bytes, count
from perfconform.files.scan import in_attribute, in_feature
from perfconform.perfdata import Attribute, RecordType, SampleType
from perfconform.recorders.rules.base import FILE_FORMAT, PERF_RECORD, show, uapi
from perfconform.recorders.rules.run import Run
from perfconform.results.rule import Check, Finding, Level, rule

_SOFTWARE, _DUMMY = 1, 9
_SOFTWARE_EVENTS = {
    "cpu-clock": 0,
    "task-clock": 1,
    "page-faults": 2,
    "context-switches": 3,
    "cpu-migrations": 4,
    "dummy": _DUMMY,
}
_SAMPLE_BITS = {
    "call-graph": SampleType.CALLCHAIN,
    "data": SampleType.ADDR,
    "timestamp": SampleType.TIME,
    "sample-cpu": SampleType.CPU,
}
_TRACKING_BITS = {"namespaces": "namespaces", "data": "mmap_data", "buildid-mmap": "build_id"}


@rule("header.machine", Level.REQUIRED, source=f"{FILE_FORMAT}, HEADER_HOSTNAME and the others")
def header_machine(run: Run) -> Iterator[Check]:
    """The features that describe the machine are there, and describe the one that recorded."""
    assert run.header is not None
    machine = run.evidence.machine
    cpus = {"nr_cpus_available": machine.cpus_present, "nr_cpus_online": machine.cpus_online}
    truth: dict[str, Any] = {
        "hostname": as_bytes(machine.hostname),
        "osrelease": as_bytes(machine.release),
        "arch": as_bytes(machine.architecture),
        "nrcpus": cpus,
        "total_mem": machine.memory_kib,
    }
    for name, right in truth.items():
        feature = run.header.features.get(name)
        if feature is None:
            if name in ("arch", "osrelease", "nrcpus"):  # readers decode and symbolize by these
                yield Finding(f"the {name.upper()} feature is missing")
        elif feature.damage or feature.value == right:
            yield None
        else:
            actual, expected = show(name, feature.value), show(name, right)
            message = f"the {name.upper()} feature says {actual}; expected {expected}"
            yield in_feature(feature, message, expected, actual)


@rule("header.mode", Level.REQUIRED, source=f"{FILE_FORMAT}, pipe-mode data; {PERF_RECORD}, -z")
def header_mode(run: Run) -> Iterator[Check]:
    """The recording is in pipe mode under `-o -`, and compressed under `-z`, and only then."""
    assert run.header is not None
    mode = "pipe" if "pipe" in run.options else "file"
    message = f"the recording is in {run.header.mode} mode; expected {mode} mode"
    yield None if run.header.mode == mode else Finding(message, offset=8)
    chunks = run.of_type(RecordType.COMPRESSED, RecordType.COMPRESSED2)
    if bool(chunks) != ("compression" in run.options) and (chunks or run.live):
        given = "with" if "compression" in run.options else "without"
        yield Finding(f"there are {count(len(chunks), 'compressed record')} {given} -z")


@rule("header.events", Level.REQUIRED, source=uapi("struct perf_event_attr"))
def header_events(run: Run) -> Iterator[Check]:
    """Each event that was asked for has an attribute, with its rate and its sample fields."""
    assert run.header is not None
    for event in run.options.values("event"):
        name, _, modifier = event.partition(":")
        if name not in _SOFTWARE_EVENTS:
            continue
        wanted = _SOFTWARE, _SOFTWARE_EVENTS[name]
        found = [a for a in run.header.attributes if (a["type"], a["config"]) == wanted]
        if not found:
            yield Finding(f"no attribute describes the event {name}")
        elif name != "dummy":
            settings = _settings(run, modifier, found[0])
            yield from (_setting(found[0], name, *setting) for setting in settings.items())


def _settings(run: Run, modifier: str, attribute: Attribute) -> dict[str, int]:
    bits: int = sum(bit for feature, bit in _SAMPLE_BITS.items() if feature in run.options)
    bits |= SampleType.IP | SampleType.TID
    settings = {"sample_type": int(attribute["sample_type"] | bits)}
    if periods := run.options.values("period"):
        settings |= {"freq": 0, "sample_period": int(periods[-1])}
    elif frequencies := run.options.values("frequency"):
        # A recorder lowers the rate to kernel.perf_event_max_sample_rate, which can fall to 1000.
        asked, given = int(frequencies[-1]), attribute["sample_period"]
        settings |= {"freq": 1, "sample_period": given if 1000 <= given <= asked else asked}
    if modifier in ("u", "k"):
        settings |= {"exclude_kernel": modifier == "u", "exclude_user": modifier == "k"}
    return settings


def _setting(attribute: Attribute, event: str, field: str, right: int) -> Check:
    if attribute[field] == right:
        return None
    actual, expected = str(attribute[field]), str(int(right))
    message = f"the attribute of {event} has {field} {actual}; expected {expected}"
    return in_attribute(attribute, field, message, expected, actual)


@rule("header.tracking", Level.REQUIRED, source=uapi("struct perf_event_attr"))
def header_tracking(run: Run) -> Iterator[Check]:
    """Some attribute asks for each kind of record that the flags need, with sample-id trailers."""
    assert run.header is not None
    asked = [bit for feature, bit in _TRACKING_BITS.items() if feature in run.options]
    for bit in ("comm", "mmap", "sample_id_all", *asked):
        present = any(attribute[bit] for attribute in run.header.attributes)
        yield None if present else Finding(f"no attribute has the {bit} bit")
