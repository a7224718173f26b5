"""The vocabulary of layout tables, and the cursor that reads a table from bytes."""

import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from mmap import mmap
from typing import Any, NamedTuple

from perfconform.perfdata.constants import ByteOrder

Buffer = bytes | mmap
Values = dict[str, Any]

STRUCT_PREFIX: dict[ByteOrder, str] = {"little": "<", "big": ">"}


@dataclass(frozen=True, slots=True)
class Kind:
    """How to read one field. `read` is also given the fields that came before it."""

    read: Callable[["Cursor", Values], Any]
    least: int = 0
    """The fewest bytes it takes, which bounds any count of it."""
    fixed: bool = False


Layout = Mapping[str, Kind]


class Span(NamedTuple):
    """Where a field lies in the buffer."""

    name: str
    start: int
    end: int
    value: object


class Malformed(Exception):
    """A field that does not fit, or holds an impossible value."""

    def __init__(self, field: str, at: int, problem: str, expected: object, actual: object) -> None:
        super().__init__(f"{field} {problem}".strip())
        self.field = field
        self.at = at
        self.expected = expected
        self.actual = actual


class Unterminated(Malformed):
    """A string with no NUL in the room that it has."""


class Cursor:
    """Reads `data[at:end]` from the front, and never past the end."""

    def __init__(
        self,
        data: Buffer,
        order: ByteOrder,
        at: int,
        end: int,
        on_span: Callable[[Span], object] | None = None,
    ) -> None:
        self.data = data
        self.order = order
        self.at = at
        self.end = end
        self._on_span = on_span
        self._path: list[str | int] = []
        self._spans = 0

    @property
    def left(self) -> int:
        return self.end - self.at

    @property
    def field(self) -> str:
        """The path of the field being read, such as `link_info[3].dev`."""
        parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in self._path)
        return "".join(parts).lstrip(".")

    def skip(self, size: int) -> int:
        """Step over `size` bytes, and return where they start."""
        start = self.at
        if size > self.end - start:
            problem = f"takes {size} bytes, with {max(self.left, 0)} left"
            raise Malformed(self.field, start, problem, f"{size} bytes", max(self.left, 0))
        self.at += size
        return start

    def take(self, size: int) -> bytes:
        return self.data[self.skip(size) : self.at]

    def read(self, name: str | int, kind: Kind, siblings: Values | None = None) -> Any:
        start, spans = self.at, self._spans
        self._path.append(name)
        value = kind.read(self, siblings or {})
        if self._on_span and spans == self._spans:
            self._spans += 1
            self._on_span(Span(self.field, start, self.at, value))
        self._path.pop()
        return value

    def struct(self, layout: Layout, values: Values | None = None) -> Values:
        values = {} if values is None else values
        for name, kind in layout.items():
            values[name] = self.read(name, kind, values)
        return values

    def array(self, count: int, element: Kind) -> list[Any]:
        if count * element.least > self.left:
            room = self.left // element.least
            problem = f"has a count of {count}, with room for {room} in the {self.left} bytes left"
            raise Malformed(self.field, self.at, problem, f"a count of at most {room}", count)
        if element is U64 and not self._on_span:
            code = f"{STRUCT_PREFIX[self.order]}{count}Q"
            return list(struct.unpack_from(code, self.data, self.skip(8 * count)))
        return [self.read(index, element) for index in range(count)]

    def text(self, room: int) -> bytes:
        """A string that ends with a NUL somewhere in the next `room` bytes."""
        start = self.skip(room)
        nul = self.data.find(b"\0", start, self.at)
        if nul < 0:
            problem = f"has no terminating NUL in its {room} bytes"
            raise Unterminated(self.field, start, problem, "a NUL", "none")
        return self.data[start:nul]


def _number(code: str) -> Kind:
    size = struct.calcsize("<" + code)
    unpack = {order: struct.Struct(p + code).unpack_from for order, p in STRUCT_PREFIX.items()}
    return Kind(lambda c, _: unpack[c.order](c.data, c.skip(size))[0], size, fixed=True)


U8, U16, U32, U64, I32, I64, DOUBLE = map(_number, "BHIQiqd")

REST = Kind(lambda c, _: c.take(c.left))
TEXT = Kind(lambda c, _: c.text(c.left), 1)
"""A string, and its padding, that fill the rest."""
STRING = Kind(lambda c, _: c.text(U32.read(c, {})), 4)
"""`struct perf_header_string`."""


def blob(size: int) -> Kind:
    return Kind(lambda c, _: c.take(size), size, fixed=True)


def chars(size: int) -> Kind:
    """`char name[size]`, which needs no NUL when it is full."""
    return Kind(lambda c, _: c.take(size).partition(b"\0")[0], size, fixed=True)


def sized(size: str | Kind) -> Kind:
    """Bytes whose number is in an earlier field, or in a number of this kind just before them."""
    if isinstance(size, str):
        return Kind(lambda c, values: c.take(values[size]))
    layout = {"size": size, "data": sized("size")}
    return Kind(lambda c, _: c.struct(layout)["data"], size.least)


def array(count: str | int | Kind, element: Kind) -> Kind:
    """A list whose length is an earlier field, a constant, or a number just before it."""
    if isinstance(count, str):
        return Kind(lambda c, values: c.array(values[count], element))
    if isinstance(count, int):
        return Kind(lambda c, _: c.array(count, element), count * element.least, element.fixed)
    return Kind(lambda c, _: c.array(c.read("nr", count), element), count.least)


def repeated(element: Kind) -> Kind:
    """A list that fills the rest."""

    def read(cursor: Cursor, _: Values) -> list[Any]:
        items: list[Any] = []
        while cursor.left:
            items.append(cursor.read(len(items), element))
        return items

    return Kind(read)


def later(kind: Kind) -> Kind:
    """A field that a later revision added: None where the bytes end before it."""
    return Kind(lambda c, values: kind.read(c, values) if c.left >= max(kind.least, 1) else None)


def group(**layout: Kind) -> Kind:
    """A nested struct."""
    least = sum(kind.least for kind in layout.values())
    return Kind(lambda c, _: c.struct(layout), least, all(k.fixed for k in layout.values()))


def bitfields(word: int, widths: Mapping[str, int], order: ByteOrder) -> dict[str, int]:
    """Split a u64 of C bit-fields, which big-endian compilers fill from the top."""
    values, used = {}, 0
    for name, width in widths.items():
        shift = used if order == "little" else 64 - used - width
        values[name] = word >> shift & (1 << width) - 1
        used += width
    return values
