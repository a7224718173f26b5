"""What a tracepoint's raw data should become, from the kernel's description of it."""

import re
from collections.abc import Iterator
from typing import Literal

from perfconform.converters.trace import Value
from perfconform.perfdata.tracing import EventField, EventFormat

Field = tuple[str, str, Value]
"""A name, a type and a value."""

Order = Literal["little", "big"]


def text(data: bytes) -> str:
    """A C string with `\\xNN` for all but printable ASCII."""
    string = data.partition(b"\0")[0]
    return "".join(chr(byte) if 0x20 <= byte < 0x7F else f"\\x{byte:02x}" for byte in string)


def tracepoint_fields(
    format: EventFormat, raw: bytes, order: Order, taken: set[str]
) -> Iterator[Field]:
    """Named as a reader shows them: CTF drops one leading underscore."""
    for field in format.fields:
        name = field.name.decode().removeprefix("_")
        if name in taken:
            name += "_dupl_1"
        yield name, *_typed_value(field, raw, order)


def _typed_value(field: EventField, raw: bytes, order: Order) -> tuple[str, Value]:
    declaration = field.declaration.decode()
    c_type = declaration.rpartition(field.name.decode())[0]
    data = raw[field.offset : field.offset + field.size]
    if c_type.startswith("__data_loc"):
        length, start = divmod(int.from_bytes(data, order), 1 << 16)
        data = raw[start : start + length]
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
