"""The body of each record type: what lies between the header and the sample-id trailer."""

from collections.abc import Callable, Mapping

from perfconform.perfdata.attribute import FIRST_SIZE, declared_size
from perfconform.perfdata.constants import (
    BUILD_ID_MAX,
    MISC_BUILD_ID_SIZE,
    RECORD_HEADER_SIZE,
    ByteOrder,
    RecordType,
)
from perfconform.perfdata.fields import (
    DOUBLE,
    I32,
    I64,
    REST,
    TEXT,
    U8,
    U16,
    U32,
    U64,
    Builder,
    Codec,
    Cursor,
    Kind,
    Layout,
    Malformed,
    Values,
    array,
    blob,
    built,
    chars,
    chosen,
    constant,
    group,
    later,
    repeated,
    sized,
    steps,
)

HEADER = group(type=U32, misc=U16, size=U16)
LONGEST_RECORD = 0xFFFF


def framed(
    type: int,
    misc: int,
    layout: Layout,
    fields: Values,
    order: ByteOrder,
    tail: bytes | None = None,
) -> bytes:
    """A record header, these fields and `tail`, or else the zeros that align the fields."""
    builder = Builder(order)
    builder.put(bytes(RECORD_HEADER_SIZE))
    builder.struct(layout, fields)
    builder.put(bytes(-builder.at % 8) if tail is None else tail)
    if builder.at > LONGEST_RECORD:
        raise ValueError(f"a record holds at most {LONGEST_RECORD} bytes, not {builder.at}")
    header = {"header": {"type": type, "misc": misc, "size": builder.at}}
    return built({"header": HEADER}, header, order) + builder.data[RECORD_HEADER_SIZE:]


def _build_id(cursor: Cursor, size: int, size_at: int) -> bytes:
    if size > BUILD_ID_MAX:
        problem = f"is said to be {size} bytes long"
        raise Malformed(cursor.field, size_at, problem, f"at most {BUILD_ID_MAX}", size)
    return cursor.take(BUILD_ID_MAX)[:size]


def _write_build_id(builder: Builder, build_id: bytes, size: int) -> None:
    builder.put(build_id, min(size, BUILD_ID_MAX))
    builder.put(bytes(BUILD_ID_MAX - len(build_id)))


def build_id_event(misc: int) -> Layout:
    """An entry of the BUILD_ID feature, or a HEADER_BUILD_ID record, after its header."""

    def read(cursor: Cursor, _: Values) -> bytes:
        size_at = cursor.at + BUILD_ID_MAX
        has_size = misc & MISC_BUILD_ID_SIZE and size_at < cursor.end
        value = _build_id(cursor, cursor.data[size_at] if has_size else BUILD_ID_MAX, size_at)
        cursor.skip(4)
        return value

    def write(builder: Builder, build_id: bytes, _: Values) -> None:
        _write_build_id(builder, build_id, len(build_id))
        builder.put(bytes([len(build_id) if misc & MISC_BUILD_ID_SIZE else 0, 0, 0, 0]))

    return {"pid": I32, "build_id": Kind(read, write, 24), "filename": TEXT}


def _attribute(cursor: Cursor, _: Values) -> bytes:
    size = declared_size(cursor.data[cursor.at : cursor.at + 8], cursor.order)
    if size < FIRST_SIZE:
        problem = f"says it is {size} bytes long"
        raise Malformed(cursor.field, cursor.at + 4, problem, f"at least {FIRST_SIZE}", size)
    return cursor.take(size)


def _cpu_map(codec: Codec, values: Values, _: Values) -> None:
    codec.struct({"type": U16}, values)
    match values["type"]:
        case 0:
            codec.struct({"nr": U16, "cpu": array("nr", U16)}, values)
        case 1:
            codec.struct({"nr": U16, "long_size": U16}, values)
            words = {
                4: {"mask": array("nr", U32)},
                8: {"pad": blob(4), "mask": array("nr", U64)},
            }
            if (size := values["long_size"]) not in words:
                raise Malformed(codec.field, codec.at - 2, f"has {size}-byte longs", "4 or 8", size)
            codec.struct(words[size], values)
        case 2:
            codec.struct({"any_cpu": U8, "pad": U8, "start_cpu": U16, "end_cpu": U16}, values)


def _update(values: Values) -> Kind:
    unit, scale, name, cpus = TEXT, DOUBLE, TEXT, steps(_cpu_map)
    return dict(enumerate([unit, scale, name, cpus])).get(values["type"], REST)


def _guests(values: Values) -> Kind:
    guests = array(values["nr"], group(machine_pid=I64, vcpu=I64))
    return later(guests) if values["nr"] else constant(None)


def _read_poked(cursor: Cursor, values: Values) -> bytes:
    poked = cursor.take(values["old_len"] + values["new_len"])
    cursor.skip(min(-cursor.at % 8, cursor.left))
    return poked


def _write_poked(builder: Builder, poked: bytes, values: Values) -> None:
    builder.put(poked, values["old_len"] + values["new_len"])
    builder.pad()


def _schedstat(counters: Callable[[int], Kind]) -> Kind:
    """Counters in the order of /proc/schedstat, for the versions of it that perf knows."""
    return chosen(lambda v: counters(v["version"]) if 15 <= v["version"] <= 17 else REST)


_SCHEDSTAT_CPU = group(
    yld_count=U32,
    array_exp=U32,
    sched_count=U32,
    sched_goidle=U32,
    ttwu_count=U32,
    ttwu_local=U32,
    rq_cpu_time=U64,
    run_delay=U64,
    pcount=U64,
)

_MAPPING: Layout = {"pid": I32, "tid": I32, "addr": U64, "len": U64, "pgoff": U64}
_MAPPED_FILE: Layout = {"prot": U32, "flags": U32, "filename": TEXT}
_TASK: Layout = {"pid": I32, "ppid": I32, "tid": I32, "ptid": I32, "time": U64}
_THROTTLE: Layout = {"time": U64, "id": U64, "stream_id": U64}

MMAP2_WITH_BUILD_ID: Layout = dict(
    _MAPPING,
    build_id_size=U8,
    reserved_1=U8,
    reserved_2=U16,
    build_id=Kind(
        lambda c, values: _build_id(c, values["build_id_size"], c.at - 4),
        lambda b, build_id, values: _write_build_id(b, build_id, values["build_id_size"]),
        BUILD_ID_MAX,
    ),
    **_MAPPED_FILE,
)

_MAPPED_INODE: Layout = dict(_MAPPING, maj=U32, min=U32, ino=U64, ino_generation=U64)
MMAP2_WITHOUT_PROT: Layout = dict(
    _MAPPED_INODE, prot=constant(None), flags=constant(None), filename=TEXT
)
"""As it was before Linux 3.16, and in RHEL 7.0."""
PROT_AT = RECORD_HEADER_SIZE + sum(kind.least for kind in _MAPPED_INODE.values())


def lacks_prot(mmap2: bytes | memoryview) -> bool:
    """Whether a path starts where `prot` belongs. No `prot` has two bytes that are text."""
    start = mmap2[PROT_AT : PROT_AT + 2]
    return len(start) == 2 and start[0] in b"/[" and start[1] >= ord(" ")


LAYOUTS: Mapping[int, Layout] = {
    RecordType.MMAP: dict(_MAPPING, filename=TEXT),
    RecordType.LOST: {"id": U64, "lost": U64},
    RecordType.COMM: {"pid": I32, "tid": I32, "comm": TEXT},
    RecordType.EXIT: _TASK,
    RecordType.THROTTLE: _THROTTLE,
    RecordType.UNTHROTTLE: _THROTTLE,
    RecordType.FORK: _TASK,
    RecordType.MMAP2: dict(_MAPPED_INODE, **_MAPPED_FILE),
    RecordType.AUX: {"aux_offset": U64, "aux_size": U64, "flags": U64},
    RecordType.ITRACE_START: {"pid": I32, "tid": I32},
    RecordType.LOST_SAMPLES: {"lost": U64},
    RecordType.SWITCH: {},
    RecordType.SWITCH_CPU_WIDE: {"next_prev_pid": I32, "next_prev_tid": I32},
    RecordType.NAMESPACES: {
        "pid": I32,
        "tid": I32,
        "nr_namespaces": U64,
        "link_info": array("nr_namespaces", group(dev=U64, ino=U64)),
    },
    RecordType.KSYMBOL: {"addr": U64, "len": U32, "ksym_type": U16, "flags": U16, "name": TEXT},
    RecordType.BPF_EVENT: {"type": U16, "flags": U16, "id": U32, "tag": blob(8)},
    RecordType.CGROUP: {"id": U64, "path": TEXT},
    RecordType.TEXT_POKE: {
        "addr": U64,
        "old_len": U16,
        "new_len": U16,
        "bytes": Kind(_read_poked, _write_poked),
    },
    RecordType.AUX_OUTPUT_HW_ID: {"hw_id": U64},
    RecordType.CALLCHAIN_DEFERRED: {"cookie": U64, "nr": U64, "ips": array("nr", U64)},
    RecordType.HEADER_ATTR: {"attr": Kind(_attribute, REST.write, FIRST_SIZE), "id": repeated(U64)},
    RecordType.HEADER_EVENT_TYPE: {
        "event_id": U64,
        "name": Kind(lambda c, v: chars(c.left).read(c, v), TEXT.write),
    },
    RecordType.HEADER_TRACING_DATA: {"size": U32},
    RecordType.FINISHED_ROUND: {},
    RecordType.ID_INDEX: {
        "nr": U64,
        "entries": array("nr", group(id=U64, idx=U64, cpu=I64, tid=I64)),
        "guests": chosen(_guests),
    },
    RecordType.AUXTRACE_INFO: {"type": U32, "reserved": U32, "priv": repeated(U64)},
    RecordType.AUXTRACE: {
        "size": U64,
        "offset": U64,
        "reference": U64,
        "idx": U32,
        "tid": I32,
        "cpu": I32,
        "reserved": U32,
    },
    RecordType.AUXTRACE_ERROR: {
        "type": U32,
        "code": U32,
        "cpu": I32,
        "pid": I32,
        "tid": I32,
        "fmt": U32,
        "ip": U64,
        "time": chosen(lambda values: U64 if values["fmt"] else constant(None)),
        "msg": chars(64, or_fewer=True),
        "machine_pid": later(I32),
        "vcpu": later(I32),
    },
    RecordType.THREAD_MAP: {"nr": U64, "entries": array("nr", group(pid=I64, comm=chars(16)))},
    RecordType.CPU_MAP: {"data": steps(_cpu_map, 2)},
    RecordType.STAT_CONFIG: {"nr": U64, "data": array("nr", group(tag=U64, val=U64))},
    RecordType.STAT: {"id": U64, "cpu": U32, "thread": U32, "val": U64, "ena": U64, "run": U64},
    RecordType.STAT_ROUND: {"type": U64, "time": U64},
    RecordType.EVENT_UPDATE: {"type": U64, "id": U64, "value": chosen(_update)},
    RecordType.TIME_CONV: {
        "time_shift": U64,
        "time_mult": U64,
        "time_zero": U64,
        "time_cycles": later(U64),
        "time_mask": later(U64),
        "cap_user_time_zero": later(U8),
        "cap_user_time_short": later(U8),
    },
    RecordType.HEADER_FEATURE: {"feat_id": U64, "data": REST},
    RecordType.COMPRESSED: {"data": REST},
    RecordType.FINISHED_INIT: {},
    RecordType.COMPRESSED2: {"data_size": U64, "data": sized("data_size")},
    RecordType.BPF_METADATA: {
        "prog_name": chars(512),
        "nr_entries": U64,
        "entries": array("nr_entries", group(key=chars(64), value=chars(256))),
    },
    RecordType.SCHEDSTAT_CPU: {
        "timestamp": U64,
        "cpu": U32,
        "version": U16,
        "pad": U16,
        "counters": _schedstat(lambda _: _SCHEDSTAT_CPU),
    },
    RecordType.SCHEDSTAT_DOMAIN: {
        "timestamp": U64,
        "cpu": U32,
        "version": U16,
        "domain": U16,
        "counters": _schedstat(lambda version: array(45 if version == 17 else 36, U32)),
    },
    RecordType.SIMPLEPERF_EVENT_ID: {
        "count": U64,
        "entries": array("count", group(attr_id=U64, event_id=U64)),
    },
}
"""SAMPLE and READ depend on the attribute, and HEADER_BUILD_ID on `misc`."""

FIXED_SIZES = {
    int(type): sum(kind.least for kind in layout.values())
    for type, layout in LAYOUTS.items()
    if all(kind.fixed for kind in layout.values())
}
"""The size of each body that has only one."""

TEXT_STARTS = {
    int(type): sum(kind.least for kind in layout.values() if kind is not TEXT)
    for type, layout in LAYOUTS.items()
    if TEXT in layout.values()
}
"""Where the string starts in each body that ends with one."""
