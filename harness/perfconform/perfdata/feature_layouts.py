"""The layout of each feature section."""

from collections.abc import Mapping

from perfconform.perfdata import layouts
from perfconform.perfdata.attribute import FIRST_SIZE, Attribute
from perfconform.perfdata.constants import RECORD_HEADER_SIZE
from perfconform.perfdata.fields import (
    I32,
    REST,
    STRING,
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
    constant,
    converted,
    group,
    repeated,
    sized,
    steps,
)
from perfconform.perfdata.tracing import TRACING_DATA

_STRINGS = array(U32, STRING)
_CAPS = array(U32, group(name=STRING, value=STRING))
_FLAG = constant(True)
_SMALLEST_BUILD_ID_EVENT = RECORD_HEADER_SIZE + 4 + 24 + 1


def _read_build_id(cursor: Cursor, _: Values) -> Values:
    header = cursor.read("header", layouts.HEADER)
    size, room = header["size"], cursor.left + RECORD_HEADER_SIZE
    if not _SMALLEST_BUILD_ID_EVENT <= size <= room:
        expected = f"a size from {_SMALLEST_BUILD_ID_EVENT} to the {room} bytes left"
        raise Malformed(cursor.field, cursor.at - 2, f"has size {size}", expected, size)
    section_end, cursor.end = cursor.end, cursor.at + size - RECORD_HEADER_SIZE
    values = cursor.struct(layouts.build_id_event(header["misc"]), {"misc": header["misc"]})
    cursor.end = section_end
    return values


def _write_build_id(builder: Builder, entry: Values, _: Values) -> None:
    builder.put(
        layouts.framed(
            0, entry["misc"], layouts.build_id_event(entry["misc"]), entry, builder.order
        )
    )


def _event(attr_size: int) -> Layout:
    return {"attr": blob(attr_size), "nr_ids": U32, "name": STRING, "ids": array("nr_ids", U64)}


_EVENT_COUNTS = {"nr": U32, "attr_size": U32}


def _read_events(cursor: Cursor, siblings: Values) -> list[Attribute]:
    counts = cursor.struct(_EVENT_COUNTS)
    size = counts["attr_size"]
    if counts["nr"] and size < FIRST_SIZE:
        raise Malformed("attr_size", cursor.at - 4, f"is {size}", f"at least {FIRST_SIZE}", size)

    def event(cursor: Cursor, _: Values) -> Attribute:
        offset = siblings["base"] + cursor.at
        values = cursor.struct(_event(size))
        return Attribute(offset, values["attr"], cursor.order, values["ids"], values["name"])

    return cursor.array(counts["nr"], Kind(event, REST.write, size + 8))


def _write_events(builder: Builder, events: list[Attribute], _: Values) -> None:
    size = max((len(event.raw) for event in events), default=FIRST_SIZE)
    builder.struct(_EVENT_COUNTS, {"nr": len(events), "attr_size": size})
    for event in events:
        attr, name = event.raw.ljust(size, b"\0"), event.name or b""
        values = {"attr": attr, "nr_ids": len(event.ids), "name": name, "ids": event.ids}
        builder.struct(_event(size), values)


def _cpu_topology(codec: Codec, values: Values, siblings: Values) -> None:
    codec.struct({"cores": _STRINGS, "threads": _STRINGS}, values)
    if (cpus := siblings["nr_cpus"]("nr_cpus_available")) and codec.has("cpus", values, 8):
        codec.struct({"cpus": array(cpus, group(core_id=I32, socket_id=I32))}, values)
        if codec.has("dies", values, 8):
            codec.struct({"dies": _STRINGS}, values)
            codec.struct({"die_id": array(cpus if values["dies"] else 0, I32)}, values)


def _read_bitmap(cursor: Cursor, _: Values) -> list[int]:
    return cursor.array(-(-cursor.read("size", U64) // 64), U64)


def _write_bitmap(builder: Builder, words: list[int], _: Values) -> None:
    builder.write("size", U64, 64 * len(words))
    builder.array(len(words), U64, words)


def _cpu_domains(codec: Codec, values: Values, siblings: Values) -> None:
    codec.struct({"schedstat_version": U32, "max_sched_domains": U32}, values)
    name = {"dname": STRING} if values["schedstat_version"] >= 17 else {}
    domain = group(domain=U32, **name, cpumask=STRING, cpulist=STRING)
    cpu = group(cpu=U32, domains=array(U32, domain))
    online = siblings["nr_cpus"]("nr_cpus_online")
    codec.struct({"cpus": array(online, cpu) if online else repeated(cpu)}, values)


def _versioned(version: Kind, **layout: Kind) -> Kind:
    """A section whose layout is known for version 1 alone."""

    def describe(codec: Codec, values: Values, _: Values) -> None:
        if codec.struct({"version": version}, values)["version"] == 1:
            codec.struct(layout, values)

    return steps(describe, version.least)


def _meta_info(data: bytes, _: object) -> dict[bytes, bytes]:
    words = data.split(b"\0")
    return dict(zip(words[0::2], words[1::2], strict=False))


def _meta_info_bytes(info: dict[bytes, bytes], _: object) -> bytes:
    return b"".join(b"%b\0%b\0" % pair for pair in info.items())


_BPF_PROG = group(
    info_len=U32, data_len=U32, arrays=U64, info=sized("info_len"), data=sized("data_len")
)
_CACHE_LEVEL = group(
    level=U32, line_size=U32, sets=U32, ways=U32, type=STRING, size=STRING, map=STRING
)
_MEMORY_NODE = group(node_id=U64, size=U64, bitmap=Kind(_read_bitmap, _write_bitmap, 8))

FEATURES: Mapping[int, tuple[str, Kind]] = {
    1: ("tracing_data", TRACING_DATA),
    2: ("build_id", repeated(Kind(_read_build_id, _write_build_id))),
    3: ("hostname", STRING),
    4: ("osrelease", STRING),
    5: ("version", STRING),
    6: ("arch", STRING),
    7: ("nrcpus", group(nr_cpus_available=U32, nr_cpus_online=U32)),
    8: ("cpudesc", STRING),
    9: ("cpuid", STRING),
    10: ("total_mem", U64),
    11: ("cmdline", _STRINGS),
    12: ("event_desc", Kind(_read_events, _write_events, 8)),
    13: ("cpu_topology", steps(_cpu_topology, 8)),
    14: ("numa_topology", array(U32, group(nodenr=U32, mem_total=U64, mem_free=U64, cpus=STRING))),
    15: ("branch_stack", _FLAG),
    16: ("pmu_mappings", array(U32, group(pmu_type=U32, pmu_name=STRING))),
    17: ("group_desc", array(U32, group(name=STRING, leader_idx=U32, nr_members=U32))),
    18: ("auxtrace", array(U64, group(file_offset=U64, sz=U64))),
    19: ("stat", _FLAG),
    20: ("cache", _versioned(U32, levels=array(U32, _CACHE_LEVEL))),
    21: ("sample_time", group(first_sample_time=U64, last_sample_time=U64)),
    22: ("mem_topology", _versioned(U64, block_size_bytes=U64, nodes=array(U64, _MEMORY_NODE))),
    23: ("clockid", U64),
    24: ("dir_format", U64),
    25: ("bpf_prog_info", array(U32, _BPF_PROG)),
    26: ("bpf_btf", array(U32, group(id=U32, data=sized(U32)))),
    27: ("compressed", group(version=U32, type=U32, level=U32, ratio=U32, mmap_len=U32)),
    28: ("cpu_pmu_caps", _CAPS),
    29: ("clock_data", _versioned(U32, clockid=U32, wall_clock_ns=U64, clockid_time_ns=U64)),
    30: ("hybrid_topology", array(U32, group(pmu_name=STRING, cpus=STRING))),
    31: ("pmu_caps", array(U32, group(caps=_CAPS, pmu_name=STRING))),
    32: ("cpu_domain_info", steps(_cpu_domains, 8)),
    33: ("e_machine", group(e_machine=U32, e_flags=U32)),
    34: ("cln_size", U32),
    128: ("simpleperf_file", REST),
    129: ("simpleperf_meta_info", converted(REST, _meta_info, _meta_info_bytes)),
    130: ("simpleperf_debug_unwind", REST),
    131: ("simpleperf_debug_unwind_file", REST),
    132: ("simpleperf_file2", REST),
    192: ("hiperf_files_symbol", REST),
    193: ("hiperf_workload_cmd", REST),
    194: ("hiperf_record_time", REST),
    195: ("hiperf_cpu_off", REST),
    197: ("hiperf_stack_table", REST),
}
LAST_PERF_BIT = max(bit for bit in FEATURES if bit < 128)
BITS = {name: bit for bit, (name, _) in FEATURES.items()}

DIALECTS = {
    ("cmdline", "hiperf"): converted(
        STRING, lambda line, _: [line], lambda words, _: b" ".join(words)
    ),
    ("auxtrace", "simpleperf"): repeated(group(file_offset=U64, sz=U64)),
}
"""Sections that another recorder lays out in its own way."""
