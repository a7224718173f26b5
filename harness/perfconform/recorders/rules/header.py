"""The header, attributes and features, against the machine and the flags."""

from collections.abc import Iterator
from typing import Any

from perfconform.common.text import as_bytes, count
from perfconform.files.scan import in_attribute, in_feature
from perfconform.perfdata import RecordType, SampleType
from perfconform.recorders.rules.base import (
    FILE_FORMAT,
    MAN_PAGE,
    PERF_RECORD,
    PERFS_RECORDER,
    show,
    uapi,
)
from perfconform.recorders.rules.run import Run
from perfconform.recorders.rules.sampled import sampled
from perfconform.recorders.scenarios.steps.tasks import Birth
from perfconform.results.rule import Check, Finding, Level, Policy, Skipped, rule

_TRACKING_BITS = {
    "namespaces": "namespaces",
    "data": "mmap_data",
    "buildid-mmap": "build_id",
    "switch-events": "context_switch",
    "all-cgroups": "cgroup",
}
_IMPLIED_BY = {"mmap": ("mmap2",), "task": ("comm", "mmap", "mmap2", "mmap_data")}
_REGISTERS = SampleType.REGS_USER | SampleType.REGS_INTR
_BITS_OF_TYPE = {
    RecordType.MMAP2: "mmap2",
    RecordType.COMM: "comm",
    RecordType.NAMESPACES: "namespaces",
    RecordType.SWITCH: "context_switch",
    RecordType.SWITCH_CPU_WIDE: "context_switch",
    RecordType.CGROUP: "cgroup",
    RecordType.KSYMBOL: "ksymbol",
    RecordType.BPF_EVENT: "bpf_event",
}


@rule(
    "header.machine",
    Level.REQUIRED,
    source=f"{FILE_FORMAT}, HEADER_HOSTNAME to HEADER_TOTAL_MEM; {MAN_PAGE}, sample_regs_user",
)
def header_machine(run: Run) -> Iterator[Check]:
    """The features that describe the machine describe the one that recorded. ARCH is there if
    samples hold registers, which mean nothing without it."""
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
            if name == "arch" and any(a["sample_type"] & _REGISTERS for a in run.header.attributes):
                yield Finding(f"the {name.upper()} feature is missing")
        elif feature.damage or feature.value == right:
            yield None
        else:
            actual, expected = show(name, feature.value), show(name, right)
            message = f"the {name.upper()} feature says {actual}; expected {expected}"
            yield in_feature(feature, message, expected, actual)
    if truth.keys().isdisjoint(run.header.features) and "header.machine" in run.scenario.rules:
        yield Skipped("the recording does not describe the machine")


@rule(
    "header.usual-features", Level.SAME_AS_PERF, source=f"{PERFS_RECORDER}, record__init_features"
)
def header_usual_features(run: Run) -> Iterator[Check]:
    """The recording has the features ARCH, OSRELEASE and NRCPUS."""
    assert run.header is not None
    for name in "arch", "osrelease", "nrcpus":
        present = name in run.header.features
        yield None if present else Finding(f"the {name.upper()} feature is missing")


@rule("header.mode", Level.REQUIRED, source=f"{FILE_FORMAT}, Pipe-mode data", needs=("pipe",))
def header_mode(run: Run) -> Iterator[Check]:
    """Under `-o -` the recording is in pipe mode, since its reader cannot seek."""
    assert run.header is not None
    is_right = "pipe" not in run.options or run.header.mode == "pipe"
    message = f"the recording is in {run.header.mode} mode; expected pipe mode"
    yield None if is_right else Finding(message, offset=8)


@rule(
    "header.storage", Level.SAME_AS_PERF, source=f"{PERF_RECORD}, -o and -z", needs=("compression",)
)
def header_storage(run: Run) -> Iterator[Check]:
    """The recording is compressed under `-z` and only then, and in pipe mode only under `-o -`."""
    assert run.header is not None
    is_right = "pipe" in run.options or run.header.mode != "pipe"
    yield None if is_right else Finding("the recording is in pipe mode; expected file mode", 8)
    chunks = run.of_type(RecordType.COMPRESSED, RecordType.COMPRESSED2)
    if bool(chunks) != ("compression" in run.options) and (chunks or run.live):
        given = "with" if "compression" in run.options else "without"
        yield Finding(f"there are {count(len(chunks), 'compressed record')} {given} -z")


@rule(
    "header.trailers", Level.REQUIRED, source=f"{MAN_PAGE}, sample_id_all; {FILE_FORMAT}, Ordering"
)
def header_trailers(run: Run) -> Iterator[Check]:
    """Records other than samples have sample-id trailers, by which a reader puts them in order."""
    assert run.header is not None
    present = any(attribute["sample_id_all"] for attribute in run.header.attributes)
    yield None if present else Finding("no attribute has the sample_id_all bit")


@rule("header.tracking", Level.RECOMMENDED, source=uapi("struct perf_event_attr"))
def header_tracking(run: Run) -> Iterator[Check]:
    """Some attribute asks for each kind of record that the flags need."""
    assert run.header is not None
    asked = [bit for feature, bit in _TRACKING_BITS.items() if feature in run.options]
    for bit in ("comm", "mmap", "task", *asked):
        bits = (bit, *_IMPLIED_BY.get(bit, ()))
        present = any(attribute[each] for attribute in run.header.attributes for each in bits)
        yield None if present else Finding(f"no attribute has the {bit} bit")


@rule(
    "header.bits-agree",
    Level.RECOMMENDED,
    source=uapi("struct perf_event_attr"),
    policy=Policy.BY_CHANCE,
)
def header_bits_agree(run: Run) -> Iterator[Check]:
    """The kernel's records are of kinds that some attribute asks for, and only an event with the
    `inherit` bit has samples of a task that was born later."""
    assert run.header is not None
    own = set(map(id, [*run.synthesized, *run.kernel_maps]))
    timed = [r for r in run.of_type(*_BITS_OF_TYPE) if r.sample_id.get("time") and id(r) not in own]
    for type, bit in _BITS_OF_TYPE.items():
        if record := next((r for r in timed if r.type == type), None):
            asked = any(attribute[bit] for attribute in run.header.attributes)
            message = f"the kernel wrote the {record}, and no attribute has the {bit} bit"
            yield None if asked else Finding(message, record.offset, record=record.name, field=bit)
    later = [act for act in run.acts(Birth) if act.phase == "during" and not run.options.cpu_wide]
    for source in sampled(run):
        if born := next((act for act in later if source.of_thread(act.task.tid)), None):
            message = f"{source.event} has samples of {born.role}, and lacks the inherit bit"
            attribute = source.attribute
            yield (
                None if attribute["inherit"] else in_attribute(attribute, "inherit", message, 1, 0)
            )
