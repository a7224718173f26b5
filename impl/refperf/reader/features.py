"""The feature sections, which describe the machine and the run."""

from collections.abc import Callable
from typing import Any

from refperf.abi import Feature, RecordType
from refperf.reader.attr import FIRST_SIZE, Event, attr_fields
from refperf.reader.damage import Malformed
from refperf.reader.framing import HEADER_SIZE
from refperf.reader.layout import Cursor, Fields, Step, field, fixed, parse
from refperf.reader.records import layout_of
from refperf.reader.tracing import parse_tracing_data

SIMPLEPERF_META_INFO = 129
HIPERF_FIRST_FEATURE = 192

Parser = Callable[[Cursor], Any]


def _string(cursor: Cursor) -> bytes:
    return cursor.counted_string("a string")


def _u64(cursor: Cursor) -> int:
    return cursor.integer(8, "its value")


def _struct(*layout: Step) -> Parser:
    return lambda cursor: parse(layout, cursor)


def _strings(*names: str) -> list[Step]:
    return [field(name, _string) for name in names]


def _repeat(cursor: Cursor, count: int, element: Parser) -> list[Any]:
    try:
        return [element(cursor) for _ in range(count)]
    except Malformed as error:
        raise Malformed(f"it promises {count} entries, but {error}") from None


def _list(element: Parser, count_size: int = 4) -> Parser:
    return lambda cursor: _repeat(cursor, cursor.integer(count_size, "a count"), element)


def _event_desc(cursor: Cursor) -> list[Event]:
    count, attr_size = cursor.integers("I", 2, "the count and attribute size")
    if count and attr_size < FIRST_SIZE:
        raise Malformed(f"its attributes have {attr_size} bytes, and need {FIRST_SIZE}")

    def event(cursor: Cursor) -> Event:
        attr = attr_fields(cursor.take(attr_size, "an attribute"), cursor.order)
        id_count = cursor.integer(4, "the number of ids")
        name = cursor.counted_string("a name")
        return Event(attr, cursor.integers("Q", id_count, "ids"), name)

    return _repeat(cursor, count, event)


def _build_ids(cursor: Cursor) -> list[Fields]:
    entries = []
    while cursor.left:
        header = parse([_BUILD_ID_HEADER], cursor)
        if header["size"] < HEADER_SIZE:
            raise Malformed(f"an entry has size {header['size']}")
        body = Cursor(cursor.take(header["size"] - HEADER_SIZE, "an entry"), cursor.order)
        layout = layout_of(RecordType.HEADER_BUILD_ID, header["misc"])
        entries.append({"misc": header["misc"], **parse(layout, body)})
    return entries


def _meta_info(cursor: Cursor) -> dict[bytes, bytes]:
    words = cursor.take(cursor.left, "the text").split(b"\0")
    return dict(zip(words[::2], words[1::2], strict=False))


def _auxtrace_index(cursor: Cursor) -> list[Fields]:
    """simpleperf leaves the count out."""
    count = cursor.integer(8, "a count") if cursor.left % 16 else cursor.left // 16
    return _repeat(cursor, count, _struct(fixed("file_offset:Q size:Q")))


def _memory_node(cursor: Cursor) -> Fields:
    node, size, bits = cursor.integers("Q", 3, "a node")
    return {"node": node, "size": size, "bitmap": cursor.integers("Q", -(-bits // 64), "bitmap")}


_BUILD_ID_HEADER = fixed("4x misc:H size:H")
_CAPS = _list(_struct(*_strings("name", "value")))
_CACHE = _struct(fixed("level:I line_size:I sets:I ways:I"), *_strings("type", "size", "map"))

_PARSERS: dict[int, Parser] = {
    Feature.TRACING_DATA: parse_tracing_data,
    Feature.BUILD_ID: _build_ids,
    Feature.HOSTNAME: _string,
    Feature.OSRELEASE: _string,
    Feature.VERSION: _string,
    Feature.ARCH: _string,
    Feature.NRCPUS: _struct(fixed("available:I online:I")),
    Feature.CPUDESC: _string,
    Feature.CPUID: _string,
    Feature.TOTAL_MEM: _u64,
    Feature.CMDLINE: _list(_string),
    Feature.EVENT_DESC: _event_desc,
    Feature.CPU_TOPOLOGY: _struct(field("cores", _list(_string)), field("threads", _list(_string))),
    Feature.NUMA_TOPOLOGY: _list(
        _struct(fixed("node:I mem_total:Q mem_free:Q"), *_strings("cpus"))
    ),
    Feature.PMU_MAPPINGS: _list(_struct(fixed("type:I"), *_strings("name"))),
    Feature.GROUP_DESC: _list(_struct(*_strings("name"), fixed("leader_idx:I nr_members:I"))),
    Feature.AUXTRACE: _auxtrace_index,
    Feature.CACHE: _struct(fixed("version:I"), field("caches", _list(_CACHE))),
    Feature.SAMPLE_TIME: _struct(fixed("first:Q last:Q")),
    Feature.MEM_TOPOLOGY: _struct(
        fixed("version:Q block_size:Q"), field("nodes", _list(_memory_node, count_size=8))
    ),
    Feature.CLOCKID: _u64,
    Feature.DIR_FORMAT: _u64,
    Feature.COMPRESSED: _struct(fixed("version:I type:I level:I ratio:I mmap_len:I")),
    Feature.CPU_PMU_CAPS: _CAPS,
    Feature.CLOCK_DATA: _struct(fixed("version:I clockid:I wall_clock_ns:Q clockid_time_ns:Q")),
    Feature.HYBRID_TOPOLOGY: _list(_struct(*_strings("pmu_name", "cpus"))),
    Feature.PMU_CAPS: _list(_struct(field("caps", _CAPS), *_strings("pmu_name"))),
    Feature.E_MACHINE: _struct(fixed("e_machine:I e_flags:I")),
    Feature.CLN_SIZE: lambda cursor: cursor.integer(4, "its value"),
    SIMPLEPERF_META_INFO: _meta_info,
}


def _is_one_string(cursor: Cursor) -> bool:
    """hiperf writes CMDLINE so. In a list, the second word is a length, which has zero bytes."""
    head = cursor.data[cursor.at : min(cursor.at + 8, cursor.end)]
    return len(head) == 8 and b"\0" not in head[4:]


def parse_feature(bit: int, cursor: Cursor, *, hiperf: bool = False) -> Any:
    """A section's value: its bytes if it has no parser, and None if it is empty."""
    if not cursor.left:
        return None
    try:
        if hiperf and bit == Feature.CMDLINE and _is_one_string(cursor):
            return [_string(cursor)]
        return _PARSERS[bit](cursor) if bit in _PARSERS else cursor.take(cursor.left, "it")
    except Malformed as error:
        raise Malformed(f"the {feature_name(bit)} feature: {error}") from None


def feature_name(bit: int) -> str:
    try:
        return Feature(bit).name
    except ValueError:
        return f"bit {bit}"
