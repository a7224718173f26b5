"""The layout of each record type's body, with the field names of the uapi and libperf headers."""

import re

from refperf.abi import BUILD_ID_MAX, Misc, RecordType
from refperf.reader.attr import FIRST_SIZE, parse_attr
from refperf.reader.damage import Malformed
from refperf.reader.layout import (
    Cursor,
    Fields,
    Layout,
    array,
    blob,
    chars,
    choice,
    field,
    fixed,
    if_room,
    integers,
    nested,
    rest,
    string,
    until_nul,
)

TYPE_NAMES = {int(type): type.name for type in RecordType}
SIMPLEPERF_SPLIT = 32772
SIMPLEPERF_SPLIT_END = 32773
SIMPLEPERF_TRACING_DATA = 32777


def _trim_build_id(_: Cursor, fields: Fields) -> None:
    size = fields["build_id_size"]
    if size > BUILD_ID_MAX:
        raise Malformed(f"a build id has at most {BUILD_ID_MAX} bytes, not {size}")
    fields["build_id"] = fields["build_id"][:size]


def _attr_and_ids(cursor: Cursor, fields: Fields) -> None:
    fields["attr"] = parse_attr(cursor.data[cursor.at : cursor.end], cursor.order)
    cursor.skip(fields["attr"]["size"] or FIRST_SIZE, "attr")
    fields["ids"] = cursor.integers("Q", cursor.left // 8, "ids")


def _guest_ids(cursor: Cursor, fields: Fields) -> None:
    if cursor.left >= 16 * fields["nr"]:
        for entry in fields["entries"]:
            entry["machine_pid"], entry["vcpu"] = cursor.integers("Q", 2, "guest ids")


def _short_chars(name: str, size: int) -> Layout:
    """An array that perf cuts short after the string in it."""
    return (field(name, lambda c: until_nul(c.take(min(size, c.left), name))),)


def _balancing(idle_types: str, imbalance: str) -> Layout:
    counters = f"count balanced failed {imbalance} gained hot_gained nobusyq nobusyg"
    names = [f"{idle}_lb_{counter}" for idle in idle_types.split() for counter in counters.split()]
    others = """
        alb_count:I alb_failed:I alb_pushed:I sbe_count:I sbe_balanced:I sbe_pushed:I
        sbf_count:I sbf_balanced:I sbf_pushed:I
        ttwu_wake_remote:I ttwu_move_affine:I ttwu_move_balance:I
    """
    return (fixed(" ".join(f"{name}:I" for name in names) + others),)


_MAP = fixed("pid:I tid:I addr:Q len:Q pgoff:Q")
_INODE = fixed("maj:I min:I ino:Q ino_generation:Q")
_MAP_END = fixed("prot:I flags:I"), string("filename")
_TASK = (fixed("pid:I ppid:I tid:I ptid:I time:Q"),)
_THROTTLE = (fixed("time:Q id:Q stream_id:Q"),)
_CPU_MASKS = {4: (integers("mask", "I", "nr"),), 8: (fixed("4x"), integers("mask", "Q", "nr"))}
_CPU_MAP = (
    fixed("type:H"),
    choice(
        "type",
        {
            0: (fixed("nr:H"), integers("cpu", "H", "nr")),
            1: (fixed("nr:H long_size:H"), choice("long_size", _CPU_MASKS)),
            2: (fixed("any_cpu:B x start_cpu:H end_cpu:H"),),
        },
    ),
)
_RUN_QUEUE = fixed("""
    yld_count:I array_exp:I sched_count:I sched_goidle:I ttwu_count:I ttwu_local:I
    rq_cpu_time:Q run_delay:Q pcount:Q
""")

LAYOUTS: dict[int, Layout] = {
    RecordType.MMAP: (_MAP, string("filename")),
    RecordType.LOST: (fixed("id:Q lost:Q"),),
    RecordType.COMM: (fixed("pid:I tid:I"), string("comm")),
    RecordType.EXIT: _TASK,
    RecordType.THROTTLE: _THROTTLE,
    RecordType.UNTHROTTLE: _THROTTLE,
    RecordType.FORK: _TASK,
    RecordType.READ: (fixed("pid:I tid:I"),),
    RecordType.MMAP2: (_MAP, _INODE, *_MAP_END),
    RecordType.AUX: (fixed("aux_offset:Q aux_size:Q flags:Q"),),
    RecordType.ITRACE_START: (fixed("pid:I tid:I"),),
    RecordType.LOST_SAMPLES: (fixed("lost:Q"),),
    RecordType.SWITCH: (),
    RecordType.SWITCH_CPU_WIDE: (fixed("next_prev_pid:I next_prev_tid:I"),),
    RecordType.NAMESPACES: (
        fixed("pid:I tid:I nr_namespaces:Q"),
        array("link_info", "nr_namespaces", fixed("dev:Q ino:Q")),
    ),
    RecordType.KSYMBOL: (fixed("addr:Q len:I ksym_type:H flags:H"), string("name")),
    RecordType.BPF_EVENT: (fixed("type:H flags:H id:I tag:8s"),),
    RecordType.CGROUP: (fixed("id:Q"), string("path")),
    RecordType.TEXT_POKE: (
        fixed("addr:Q old_len:H new_len:H"),
        blob("old_bytes", "old_len"),
        blob("new_bytes", "new_len"),
    ),
    RecordType.AUX_OUTPUT_HW_ID: (fixed("hw_id:Q"),),
    RecordType.CALLCHAIN_DEFERRED: (fixed("cookie:Q nr:Q"), integers("ips", "Q", "nr")),
    RecordType.HEADER_ATTR: (_attr_and_ids,),
    RecordType.HEADER_EVENT_TYPE: (fixed("event_id:Q"), *_short_chars("name", 64)),
    RecordType.HEADER_TRACING_DATA: (fixed("size:I"),),
    RecordType.HEADER_BUILD_ID: (fixed("pid:i build_id:20s 4x"), string("filename")),
    RecordType.FINISHED_ROUND: (),
    RecordType.ID_INDEX: (
        fixed("nr:Q"),
        array("entries", "nr", fixed("id:Q idx:Q cpu:Q tid:Q")),
        _guest_ids,
    ),
    RecordType.AUXTRACE_INFO: (
        fixed("type:I 4x"),
        field("priv", lambda c: c.integers("Q", c.left // 8, "priv")),
    ),
    RecordType.AUXTRACE: (fixed("size:Q offset:Q reference:Q idx:I tid:I cpu:I 4x"),),
    RecordType.AUXTRACE_ERROR: (
        fixed("type:I code:I cpu:I pid:I tid:I fmt:I ip:Q"),
        choice("fmt", {0: ()}, otherwise=(fixed("time:Q"),)),
        *_short_chars("msg", 64),
        choice("fmt", {0: (), 1: ()}, otherwise=(if_room(8, fixed("machine_pid:I vcpu:I")),)),
    ),
    RecordType.THREAD_MAP: (
        fixed("nr:Q"),
        array("entries", "nr", fixed("pid:Q"), chars("comm", 16)),
    ),
    RecordType.CPU_MAP: _CPU_MAP,
    RecordType.STAT_CONFIG: (fixed("nr:Q"), array("data", "nr", fixed("tag:Q val:Q"))),
    RecordType.STAT: (fixed("id:Q cpu:I thread:I val:Q ena:Q run:Q"),),
    RecordType.STAT_ROUND: (fixed("type:Q time:Q"),),
    RecordType.EVENT_UPDATE: (
        fixed("type:Q id:Q"),
        choice(
            "type",
            {
                0: (string("unit"),),
                1: (fixed("scale:d"),),
                2: (string("name"),),
                3: (nested("cpus", *_CPU_MAP),),
            },
        ),
    ),
    RecordType.TIME_CONV: (
        fixed("time_shift:Q time_mult:Q time_zero:Q"),
        if_room(18, fixed("time_cycles:Q time_mask:Q cap_user_time_zero:B cap_user_time_short:B")),
    ),
    RecordType.HEADER_FEATURE: (fixed("feat_id:Q"), rest("data")),
    RecordType.COMPRESSED: (rest("data"),),
    RecordType.FINISHED_INIT: (),
    RecordType.COMPRESSED2: (fixed("data_size:Q"), blob("data", "data_size")),
    RecordType.BPF_METADATA: (
        chars("prog_name", 512),
        fixed("nr_entries:Q"),
        array("entries", "nr_entries", chars("key", 64), chars("value", 256)),
    ),
    RecordType.SCHEDSTAT_CPU: (
        fixed("timestamp:Q cpu:I version:H 2x"),
        choice("version", dict.fromkeys((15, 16, 17), (_RUN_QUEUE,))),
    ),
    RecordType.SCHEDSTAT_DOMAIN: (
        fixed("timestamp:Q cpu:I version:H domain:H"),
        choice(
            "version",
            {
                15: _balancing("idle busy newidle", "imbalance"),
                16: _balancing("busy idle newidle", "imbalance"),
                17: _balancing(
                    "busy idle newidle",
                    "imbalance_load imbalance_util imbalance_task imbalance_misfit",
                ),
            },
        ),
    ),
}
"""SAMPLE, and the values of READ, depend on the event: see `samples`."""

_BY_MISC: dict[int, tuple[int, Layout]] = {
    RecordType.MMAP2: (
        Misc.MMAP_BUILD_ID,
        (_MAP, fixed("build_id_size:B 3x build_id:20s"), _trim_build_id, *_MAP_END),
    ),
    RecordType.HEADER_BUILD_ID: (
        Misc.BUILD_ID_SIZE,
        (fixed("pid:i build_id:20s build_id_size:B 3x"), _trim_build_id, string("filename")),
    ),
}
"""The types that have another layout when a bit of `header.misc` is set."""


_MMAP2_WITHOUT_PROT = (_MAP, _INODE, string("filename"))
"""Before Linux 3.16, and in RHEL 7.0."""
PROT_AT = 64
_PATH = re.compile(rb"[/[][^\x00-\x1f]")
"""How a path starts, and no `prot` does."""


def layout_of(type: int, misc: int, data: bytes = b"") -> Layout:
    """Empty for an unknown type. `data` is the whole record."""
    bit, layout = _BY_MISC.get(type, (0, ()))
    if type == RecordType.MMAP2 and not misc & bit and _PATH.match(data, PROT_AT):
        return _MMAP2_WITHOUT_PROT
    return layout if misc & bit else LAYOUTS.get(type, ())


def type_name(type: int) -> str:
    """`MMAP2`, or `type 99` for one that the format does not define."""
    return TYPE_NAMES.get(type, f"type {type}")
