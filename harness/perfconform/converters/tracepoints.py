"""What a tracepoint's raw data should become, from the kernel's description of it."""

import re
from collections.abc import Iterator
from typing import Literal

from perfconform.converters.trace import Value
from perfconform.perfdata import Attribute, Recording
from perfconform.perfdata.tracing import EventField, EventFormat

Field = tuple[str, str, Value]
"""A name, a type and a value."""

Order = Literal["little", "big"]


def text(data: bytes) -> str:
    """A C string with `\\xNN` for all but printable ASCII."""
    string = data.partition(b"\0")[0]
    return "".join(chr(byte) if 0x20 <= byte < 0x7F else f"\\x{byte:02x}" for byte in string)


def tracepoint_fields(
    recording: Recording, attribute: Attribute, raw: bytes, taken: set[str]
) -> Iterator[Field]:
    """Named as a reader shows them: CTF drops one leading underscore."""
    order: Order = recording.header.byte_order
    for field in _format_of(recording, attribute).fields:
        name = field.name.decode().removeprefix("_")
        if name in taken:
            name += "_dupl_1"
        yield name, *_typed_value(field, raw, order)


def tracepoint_strings(recording: Recording, attribute: Attribute, raw: bytes) -> dict[str, bytes]:
    return {
        field.name.decode(): _data(field, raw, recording.header.byte_order).partition(b"\0")[0]
        for field in _format_of(recording, attribute).fields
        if re.search(rb"\bchar\b[^*]*\[", field.declaration)
    }


def _format_of(recording: Recording, attribute: Attribute) -> EventFormat:
    formats: list[EventFormat] = recording.features["tracing_data"].value["formats"]
    return next(format for format in formats if format.id == attribute["config"])


def _data(field: EventField, raw: bytes, order: Order) -> bytes:
    end = field.offset + field.size
    if not field.declaration.startswith((b"__data_loc", b"__rel_loc")):
        return raw[field.offset : end]
    length, start = divmod(int.from_bytes(raw[field.offset : end], order), 1 << 16)
    start += end if field.declaration.startswith(b"__rel_loc") else 0
    return raw[start : start + length]


def _typed_value(field: EventField, raw: bytes, order: Order) -> tuple[str, Value]:
    declaration = field.declaration.decode()
    c_type = declaration.rpartition(field.name.decode())[0]
    data = _data(field, raw, order)
    if "[" in declaration and re.search("char|[us]8", c_type):
        return "string", text(data)

    size = field.size
    if dimension := re.search(r"\[(\d+)\]", declaration):
        size //= int(dimension[1])
    elif "[]" in declaration and (bits := re.search(r"\d+", c_type)):
        size = int(bits[0]) // 8
    if not field.signed and re.search(r"long|\*", c_type):
        type = "u64 hex"
    else:
        type = ("s" if field.signed else "u") + ("64" if size == 8 else "32")
    values = tuple(
        int.from_bytes(data[at : at + size], order, signed=field.signed)
        for at in range(0, len(data), size)
    )
    return (f"{type}[{len(values)}]", values) if "[" in declaration else (type, values[0])
