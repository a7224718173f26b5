"""The TRACING_DATA feature: copies of the tracefs files that describe tracepoints."""

import re
from dataclasses import dataclass, field

from perfconform.common.text import quoted
from perfconform.perfdata.fields import (
    U8,
    U32,
    U64,
    Codec,
    Cursor,
    Kind,
    Malformed,
    Values,
    array,
    converted,
    group,
    later,
    sized,
    steps,
)

MAGIC = b"\x17\x08Dtracing"

_NAME = re.compile(rb"^name: *(.*)$", re.MULTILINE)
_ID = re.compile(rb"^ID: *(\d{1,19})$", re.MULTILINE)
_FIELD = re.compile(
    rb"^[ \t]*field(?: special)?:([^;\n]*);"
    rb"\s*offset:(\d{1,9});\s*size:(\d{1,9});(?:\s*signed:(\d);)?",
    re.MULTILINE,
)


@dataclass(frozen=True)
class EventField:
    """One field of a tracepoint's raw data."""

    name: bytes
    declaration: bytes
    """As in C, such as `char comm[16]` or `__data_loc char[] filename`."""
    offset: int
    size: int
    signed: bool


@dataclass(frozen=True)
class EventFormat:
    """A tracepoint's `format` file. `id` is the `config` of the attributes that record it."""

    system: bytes
    name: bytes | None
    id: int | None
    fields: tuple[EventField, ...]
    text: bytes = field(repr=False)


def event_format(system: bytes, text: bytes) -> EventFormat:
    name, id = _NAME.search(text), _ID.search(text)
    fields = tuple(
        EventField(_declared_name(declaration), declaration, int(offset), int(size), signed == b"1")
        for declaration, offset, size, signed in _FIELD.findall(text)
    )
    return EventFormat(system, name[1] if name else None, int(id[1]) if id else None, fields, text)


def _declared_name(declaration: bytes) -> bytes:
    if declaration.endswith(b"]"):
        declaration = declaration.rpartition(b"[")[0]
    return declaration.rpartition(b" ")[2].lstrip(b"*")


def _literal(expected: bytes) -> Kind:
    def read(cursor: Cursor, _: Values) -> bytes:
        start = cursor.at
        if (actual := cursor.take(len(expected))) != expected:
            raise Malformed(cursor.field, start, "is wrong", quoted(expected), quoted(actual))
        return actual

    return Kind(read, lambda builder, *_: builder.put(expected), len(expected))


def _c_string(cursor: Cursor, _: Values) -> bytes:
    nul = cursor.data.find(b"\0", cursor.at, cursor.end)
    return cursor.text(cursor.left if nul < 0 else nul + 1 - cursor.at)


_C_STRING = Kind(_c_string, lambda builder, text, _: builder.text(text, len(text) + 1), 1)
_FILE = sized(U64)
_PREAMBLE = {
    "magic": _literal(MAGIC),
    "version": _C_STRING,
    "big_endian": U8,
    "long_size": U8,
}
_BODY = {
    "page_size": U32,
    "header_page_tag": _literal(b"header_page\0"),
    "header_page": _FILE,
    "header_event_tag": _literal(b"header_event\0"),
    "header_event": _FILE,
    "ftrace": array(U32, _FILE),
    "systems": array(U32, group(name=_C_STRING, events=array(U32, _FILE))),
    "kallsyms": sized(U32),
    "printk": sized(U32),
    "saved_cmdlines": later(_FILE),
}


def _stored(codec: Codec, values: Values, _: Values) -> None:
    codec.struct(_PREAMBLE, values)
    codec.order = "big" if values["big_endian"] else "little"
    codec.struct(_BODY, values)


def _with_formats(values: Values, _: object) -> Values:
    systems = [{"name": b"ftrace", "events": values.pop("ftrace")}, *values.pop("systems")]
    values["formats"] = [event_format(s["name"], text) for s in systems for text in s["events"]]
    for constant in "magic", "header_page_tag", "header_event_tag":
        del values[constant]
    return values


def _with_systems(values: Values, _: object) -> Values:
    texts: dict[bytes, list[bytes]] = {}
    for format in values["formats"]:
        texts.setdefault(format.system, []).append(format.text)
    ftrace = texts.pop(b"ftrace", [])
    systems = [{"name": name, "events": events} for name, events in texts.items()]
    return values | {"ftrace": ftrace, "systems": systems}


TRACING_DATA = converted(steps(_stored, len(MAGIC)), _with_formats, _with_systems)
