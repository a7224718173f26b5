"""Tracing data: the kernel's description of each tracepoint's fields."""

import re
from dataclasses import dataclass

from refperf.reader.damage import Malformed
from refperf.reader.layout import Cursor

MAGIC = b"\x17\x08Dtracing"

_NAME = re.compile(rb"^name: *(.*)$", re.MULTILINE)
_ID = re.compile(rb"^ID: *(\d{1,19})$", re.MULTILINE)
_FIELD = re.compile(
    r"[ \t]*field(?: special)?:([^;]*);\s*offset:(\d{1,9});\s*size:(\d{1,9});(?:\s*signed:(\d);)?",
    re.ASCII,
)
_BRACKETS = re.compile(r"\[([^][]*)\]")


@dataclass(frozen=True)
class TraceField:
    name: str
    type: str
    """The C type as declared, without brackets: `unsigned long`, `__data_loc char`."""
    offset: int
    size: int
    signed: bool
    dimension: str | None
    """What stands between the brackets of an array."""


@dataclass(frozen=True)
class Tracepoint:
    id: int
    system: bytes
    name: bytes
    fields: tuple[TraceField, ...]
    print_format: str = ""
    """The arguments of the printf with which the kernel shows a sample, in C."""


@dataclass(frozen=True)
class TracingData:
    long_size: int
    tracepoints: dict[int, Tracepoint]
    """By id, which is an event's `attr.config`."""


def parse_tracing_data(outer: Cursor) -> TracingData:
    if outer.take(len(MAGIC), "the tracing magic") != MAGIC:
        raise Malformed("it does not start with the tracing magic")
    outer.terminated("the version")
    big_endian, long_size = outer.take(2, "the byte order and long size")
    cursor = Cursor(outer.data, "big" if big_endian else "little", outer.at, outer.end)
    cursor.skip(4, "the page size")
    for label in "header_page", "header_event":
        if cursor.terminated(label) != label.encode():
            raise Malformed(f"{label} is missing")
        cursor.skip(cursor.integer(8, f"the size of {label}"), label)
    found = _formats(cursor, b"ftrace")
    for _ in range(cursor.integer(4, "the number of systems")):
        found += _formats(cursor, cursor.terminated("a system's name"))
    return TracingData(long_size, {point.id: point for point in found})


def _formats(cursor: Cursor, system: bytes) -> list[Tracepoint]:
    return [
        _tracepoint(system, cursor.take(cursor.integer(8, "a format's size"), "a format"))
        for _ in range(cursor.integer(4, "the number of formats"))
    ]


def _tracepoint(system: bytes, text: bytes) -> Tracepoint:
    name, id = _NAME.search(text), _ID.search(text)
    if not name or not id:
        raise Malformed("a tracepoint's format has no name or no ID")
    head, _, print_format = text.decode(errors="backslashreplace").partition("\nprint fmt:")
    lines = head.split("\n")
    fields = tuple(_field(*match.groups()) for match in map(_FIELD.match, lines) if match)
    return Tracepoint(int(id[1]), system, name[1], fields, print_format.strip())


def _field(declaration: str, offset: str, size: str, signed: str | None) -> TraceField:
    dimension = _BRACKETS.search(declaration)
    *type, name = _BRACKETS.sub(" ", declaration).replace("*", " * ").split() or [""]
    return TraceField(
        name, " ".join(type), int(offset), int(size), signed == "1", dimension and dimension[1]
    )
