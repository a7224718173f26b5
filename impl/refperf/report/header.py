"""`--header`: the machine and the events of a recording, in the lines of perf 6.1."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from refperf.abi import Feature, ReadFormat, SampleType
from refperf.reader import Event, Fields, Recording, event_name
from refperf.text import printable

_RULE = "========"
_SAMPLE_ORDER = """
    IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER STACK_USER
    IDENTIFIER REGS_INTR DATA_SRC WEIGHT PHYS_ADDR AUX CGROUP DATA_PAGE_SIZE CODE_PAGE_SIZE
    WEIGHT_STRUCT TRANSACTION
"""
_BRANCH_BITS = """
    USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK IND_JUMP
    CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS
"""
_BIT_NAMES = {
    "sample_type": {name: int(SampleType[name]) for name in _SAMPLE_ORDER.split()},
    "read_format": {name: int(bit) for name, bit in ReadFormat.__members__.items()},
    "branch_sample_type": {name: 1 << bit for bit, name in enumerate(_BRANCH_BITS.split())},
}
_ATTR_ORDER = """
    type size config sample_period sample_type read_format disabled inherit pinned exclusive
    exclude_user exclude_kernel exclude_hv exclude_idle mmap comm freq inherit_stat enable_on_exec
    task watermark precise_ip mmap_data sample_id_all exclude_host exclude_guest
    exclude_callchain_kernel exclude_callchain_user mmap2 comm_exec use_clockid context_switch
    write_backward namespaces ksymbol bpf_event aux_output cgroup text_poke build_id inherit_thread
    remove_on_exec sigtrap defer_callchain defer_output wakeup_events bp_type config1 config2
    branch_sample_type sample_regs_user sample_stack_user clockid sample_regs_intr aux_watermark
    sample_max_stack aux_sample_size sig_data config3
"""
_UNIONS = {
    "sample_period": "{ sample_period, sample_freq }",
    "wakeup_events": "{ wakeup_events, wakeup_watermark }",
    "config1": "{ bp_addr, config1 }",
    "config2": "{ bp_len, config2 }",
}
_CLOCKS = {0: "realtime", 1: "monotonic", 4: "monotonic_raw", 7: "boottime", 11: "tai"}


def header_lines(recording: Recording) -> Iterator[str]:
    lines = [_RULE, f"captured on    : {time.ctime(captured(recording))}", "header version : 1"]
    offset, size = data_section(recording)
    lines += [f"data offset    : {offset}", f"data size      : {size}"]
    lines += [f"feat offset    : {offset + size}"]
    for bit, value in sorted(recording.features.items()):
        if bit == Feature.EVENT_DESC:
            lines += map(_event, value or ())
        elif bit == Feature.GROUP_DESC:
            lines += (_group(group, recording.events) for group in value or ())
        elif bit in _FEATURES and (value is not None or bit == Feature.BRANCH_STACK):
            lines += _FEATURES[bit](value)
    if not recording.features.get(Feature.EVENT_DESC):
        lines += map(_event, recording.events)
    if not recording.is_pipe:
        missing = (f"{bit.name} " for bit in Feature if bit not in recording.features)
        lines.append(f"missing features: {''.join(missing)}")
    yield from (f"# {printable(line)}" for line in [*lines, _RULE])
    yield "#"


def captured(recording: Recording) -> float:
    """A recording does not say when it was made. As in perf, its file's time stands in."""
    with suppress(OSError):
        return os.stat(0 if recording.path == "-" else recording.path).st_mtime
    return 0


def data_section(recording: Recording) -> tuple[int, int]:
    """Its offset and size. A pipe has none."""
    return (
        (recording.header.data.offset, recording.header.data.size) if recording.header else (0, 0)
    )


def _event(event: Event) -> str:
    ids = f", id = {{ {', '.join(map(str, event.ids))} }}" if event.ids else ""
    settings = "".join(
        f", {_UNIONS.get(name, name)} = {_setting(name, event.attr[name])}"
        for name in _ATTR_ORDER.split()
        if event.attr[name]
    )
    return f"event : name = {_text(event_name(event))}, {ids}{settings}"


def _setting(name: str, value: int) -> str:
    if name in _BIT_NAMES:
        return "|".join(own for own, bit in _BIT_NAMES[name].items() if value & bit)
    return hex(value) if name.startswith(("config", "sample_regs")) else str(value)


def _group(group: Fields, events: list[Event]) -> str:
    members = events[group["leader_idx"] :][: group["nr_members"]]
    name = "" if group["name"] == b"{anon_group}" else _text(group["name"])
    return f"group: {name}{{{','.join(_text(event_name(event)) for event in members)}}}"


def _text(value: bytes) -> str:
    return value.decode(errors="surrogateescape")


def _seconds(nanoseconds: int) -> str:
    return f"{nanoseconds // 10**9}.{nanoseconds % 10**9 // 1000:06}"


def _sample_time(times: Fields) -> Iterator[str]:
    yield f"time of first sample : {_seconds(times['first'])}"
    yield f"time of last sample : {_seconds(times['last'])}"
    yield f"sample duration : {(times['last'] - times['first']) / 1e6:10.3f} ms"


def _clock_data(clock: Fields) -> Iterator[str]:
    name, wall = _CLOCKS.get(clock["clockid"], "unknown"), clock["wall_clock_ns"]
    date = time.strftime("%F %T", time.localtime(wall // 10**9))
    seconds, nanoseconds = divmod(clock["clockid_time_ns"], 10**9)
    yield f"clockid: {name} ({clock['clockid']})"
    yield (
        f"reference time: {date}.{wall % 10**9 // 1000:06} = {_seconds(wall)} (TOD) = "
        f"{seconds}.{nanoseconds:09} ({name})"
    )


def _capabilities(pmu: bytes, caps: list[Fields]) -> str:
    listed = ", ".join(f"{_text(cap['name'])}={_text(cap['value'])}" for cap in caps)
    return f"{_text(pmu)} pmu capabilities: {listed or 'not available'}"


def _pmu_mappings(pmus: list[Fields]) -> Iterator[str]:
    listed = ", ".join(f"{_text(pmu['name'])} = {pmu['type']}" for pmu in pmus)
    yield f"pmu mappings: {listed or 'not available'}"


def _labelled(label: str) -> Callable[[bytes], list[str]]:
    return lambda value: [f"{label} : {_text(value)}"]


_FEATURES: dict[int, Callable[[Any], Iterable[str]]] = {
    Feature.HOSTNAME: _labelled("hostname"),
    Feature.OSRELEASE: _labelled("os release"),
    Feature.VERSION: _labelled("perf version"),
    Feature.ARCH: _labelled("arch"),
    Feature.NRCPUS: lambda n: [
        f"nrcpus online : {n['online']}",
        f"nrcpus avail : {n['available']}",
    ],
    Feature.CPUDESC: _labelled("cpudesc"),
    Feature.CPUID: _labelled("cpuid"),
    Feature.TOTAL_MEM: lambda size: [f"total memory : {size} kB"],
    Feature.CMDLINE: lambda words: ["cmdline : " + "".join(f"{_text(word)} " for word in words)],
    Feature.BRANCH_STACK: lambda _: ["contains samples with branch stack"],
    Feature.PMU_MAPPINGS: _pmu_mappings,
    Feature.AUXTRACE: lambda _: ["contains AUX area data (e.g. instruction trace)"],
    Feature.SAMPLE_TIME: _sample_time,
    Feature.CLOCKID: lambda resolution: [f"clockid frequency: {resolution * 1000} MHz"],
    Feature.DIR_FORMAT: lambda version: [f"directory data version : {version}"],
    Feature.COMPRESSED: lambda c: [
        f"compressed : Zstd, level = {c['level']}, ratio = {c['ratio']}"
    ],
    Feature.CPU_PMU_CAPS: lambda caps: [_capabilities(b"cpu", caps)],
    Feature.CLOCK_DATA: _clock_data,
    Feature.PMU_CAPS: lambda pmus: [_capabilities(pmu["pmu_name"], pmu["caps"]) for pmu in pmus],
}
