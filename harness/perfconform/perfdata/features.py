"""Feature sections: the layout of each, and decoding on demand."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from perfconform.perfdata import layouts
from perfconform.perfdata.attribute import FIRST_SIZE, Attribute
from perfconform.perfdata.constants import RECORD_HEADER_SIZE, ByteOrder
from perfconform.perfdata.damage import FormatError
from perfconform.perfdata.excerpt import BEFORE, ROW, annotate
from perfconform.perfdata.fields import (
    I32,
    REST,
    STRING,
    U32,
    U64,
    Buffer,
    Builder,
    Codec,
    Cursor,
    Kind,
    Layout,
    Malformed,
    Span,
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

_DIALECTS = {
    ("cmdline", "hiperf"): converted(
        STRING, lambda line, _: [line], lambda words, _: b" ".join(words)
    ),
    ("auxtrace", "simpleperf"): repeated(group(file_offset=U64, sz=U64)),
}
"""Sections that another recorder lays out in its own way."""


def name_of(bit: int) -> str:
    return FEATURES[bit][0] if bit in FEATURES else f"feature_{bit}"


class Feature:
    """One feature section, or in pipe mode the body of the record that stands for it."""

    def __init__(
        self,
        bit: int,
        data: Buffer,
        span: range,
        base: int,
        order: ByteOrder,
        siblings: Mapping[str, "Feature"],
    ) -> None:
        self.bit = bit
        self.name = name_of(bit)
        self._kind = FEATURES[bit][1] if bit in FEATURES else REST
        self.offset = base + span.start
        self.size = len(span)
        self._data, self._span, self._base = data, span, base
        self._order: ByteOrder = order
        self._siblings = siblings

    @property
    def raw(self) -> bytes:
        return self._data[self._span.start : self._span.stop]

    @property
    def value(self) -> Any:
        """The decoded contents, or None if there are none. Raises `FormatError` if damaged."""
        if damage := self.damage:
            raise damage
        return self.raw if self._kind is REST else self._decoded[0]

    @property
    def damage(self) -> FormatError | None:
        """Why the contents cannot be decoded, if they cannot."""
        problem = self._decoded[1]
        if problem is None:
            return None
        return FormatError(
            "feature.build-id" if self.name == "build_id" else "feature.layout",
            self._base + problem.at,
            f"the {self.name.upper()} feature of {self.size} bytes at {self.offset:#x}: {problem}",
            expected=problem.expected,
            actual=problem.actual,
            excerpt=self._excerpt_at(problem.at),
        )

    @property
    def dialect(self) -> str | None:
        """`hiperf` or `simpleperf`, if only that recorder's own layout fits the contents."""
        return self._decoded[2]

    def replace(self, value: Any) -> "Feature":
        """A copy with another value, in perf's layout whatever the dialect was."""
        return build_feature(self.bit, value, self._order, self._siblings)

    def with_raw(self, raw: bytes) -> "Feature":
        """A copy with other bytes, which need not be valid."""
        return Feature(self.bit, raw, range(len(raw)), 0, self._order, self._siblings)

    @property
    def byte_order(self) -> ByteOrder:
        return self._order

    def spans(self) -> list[Span]:
        """Each field up to any damage, with its offsets in the file. This is internal."""
        spans: list[Span] = []
        with suppress(Malformed):
            self._read(_DIALECTS.get((self.name, self.dialect or ""), self._kind), spans.append)
        return [s._replace(start=self._base + s.start, end=self._base + s.end) for s in spans]

    def excerpt(self) -> tuple[str, ...]:
        """Annotated bytes of the first fields."""
        return self._excerpt_at(self._span.start)

    def __repr__(self) -> str:
        return f"<{self.name.upper()} feature at {self.offset:#x}>"

    @cached_property
    def _decoded(self) -> tuple[Any, Malformed | None, str | None]:
        """The value, what is wrong with it, and the dialect that it took to read it."""
        if self._kind is REST or (not self.size and self._kind.least):
            return None, None, None
        try:
            return self._read(self._kind), None, None
        except Malformed as problem:
            for dialect in dialects(self._siblings):
                if kind := _DIALECTS.get((self.name, dialect)):
                    with suppress(Malformed):
                        return self._read(kind), None, dialect
            return None, problem.with_traceback(None), None

    def _read(self, kind: Kind, on_span: Callable[[Span], object] | None = None) -> Any:
        cursor = Cursor(self._data, self._order, self._span.start, self._span.stop, on_span)
        return cursor.read(self.name, kind, {"base": self._base, "nr_cpus": self._nr_cpus})

    def _nr_cpus(self, which: str) -> int:
        nrcpus = self._siblings.get("nrcpus")
        return nrcpus.value[which] if nrcpus and nrcpus.size >= 8 else 0

    def _excerpt_at(self, at: int) -> tuple[str, ...]:
        before: deque[Span] = deque(maxlen=BEFORE + 1)
        after: list[Span] = []

        def keep(span: Span) -> None:
            if span.start <= at:
                before.append(span)
            elif len(after) < BEFORE:
                after.append(span)

        with suppress(Malformed):
            self._read(self._kind, keep)
        spans = [*before, *after]
        end = max([at, *(span.end for span in spans)])
        spans.append(Span("(not decoded)", end, min(end + 2 * ROW, self._span.stop), None))
        return annotate(self._data, self._base, spans, at)


def build_feature(
    bit: int, value: Any, order: ByteOrder, siblings: Mapping[str, Feature] | None = None
) -> Feature:
    """A feature with this value. The two that list CPUs need NRCPUS among their `siblings`."""
    empty = Feature(bit, b"", range(0), 0, order, siblings or {})
    builder = Builder(order)
    if value is not None:
        builder.write(empty.name, empty._kind, value, {"nr_cpus": empty._nr_cpus})
    return empty.with_raw(bytes(builder.data))


def dialects(features: Mapping[str, Feature]) -> Iterator[str]:
    """The recorders whose private features are among these."""
    for dialect in "simpleperf", "hiperf":
        if any(name.startswith(dialect) for name in features):
            yield dialect
