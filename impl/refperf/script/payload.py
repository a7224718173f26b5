"""The values of a tracepoint's fields in one sample."""

import re

from refperf.reader.layout import ByteOrder
from refperf.reader.tracing import TraceField, Tracepoint
from refperf.text import printable

_INTEGER_SIZES = 1, 2, 4, 8


def own_fields(point: Tracepoint) -> list[TraceField]:
    """Without those that every tracepoint starts with."""
    return [field for field in point.fields if not field.name.startswith("common_")]


def is_dynamic(field: TraceField) -> bool:
    return field.type.startswith(("__data_loc", "__rel_loc")) and field.size == 4


def value_of(field: TraceField, raw: bytes, order: ByteOrder) -> int | bytes:
    """An array is its bytes. Raises IndexError if the sample ends before the field does."""
    start, size = field.offset, field.size or len(raw) - field.offset
    if is_dynamic(field):
        location = int.from_bytes(_bytes(raw, start, size), order)
        base = start + size if field.type.startswith("__rel_loc") else 0
        return _bytes(raw, base + (location & 0xFFFF), location >> 16)
    if field.dimension is not None or field.size not in _INTEGER_SIZES:
        return _bytes(raw, start, size)
    return int.from_bytes(_bytes(raw, start, size), order, signed=field.signed)


def _bytes(raw: bytes, start: int, size: int) -> bytes:
    if size and not 0 <= size <= len(raw) - start:
        raise IndexError
    return raw[start : start + size]


def as_text(field: TraceField, value: int | bytes) -> str:
    """As perf shows a field by itself."""
    if isinstance(value, int):
        is_address = "*" in field.type or ("long" in field.type and not field.signed)
        return hex(value % (1 << 8 * field.size)) if is_address else str(value)
    string, _, rest = value.partition(b"\0")
    if "char" in field.type.split() or (re.search("[us]8", field.type) and _is_text(string, rest)):
        return string.decode(errors="surrogateescape")
    return f"ARRAY[{value.hex(',').replace(',', ', ')}]"


def _is_text(string: bytes, rest: bytes) -> bool:
    return bool(string) and printable(string).encode() == string and not any(rest)
