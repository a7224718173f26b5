"""The vocabulary of layout tables, and the cursor and builder that read and write a table."""

import struct
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from mmap import mmap
from typing import Any, NamedTuple

from perfconform.perfdata.constants import ByteOrder

Buffer = bytes | mmap
Values = dict[str, Any]

STRUCT_PREFIX: dict[ByteOrder, str] = {"little": "<", "big": ">"}


@dataclass(frozen=True, slots=True)
class Kind:
    """How to read and write one field. Both are also given the other fields of its struct."""

    read: Callable[["Cursor", Values], Any]
    write: Callable[["Builder", Any, Values], object]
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
        return _joined(self._path)

    def has(self, name: str, values: Values, size: int) -> bool:
        """Whether an optional field of at least this size comes next."""
        return self.left >= size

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


class Builder:
    """Writes a table. A value that its field cannot hold is a `ValueError` that names the field."""

    def __init__(self, order: ByteOrder) -> None:
        self.data = bytearray()
        self.order = order
        self._path: list[str | int] = []

    @property
    def at(self) -> int:
        return len(self.data)

    @property
    def field(self) -> str:
        return _joined(self._path)

    def has(self, name: str, values: Values, size: int) -> bool:
        return name in values

    def put(self, data: bytes, size: int | None = None) -> None:
        if size not in (None, len(data)):
            raise ValueError(f"{self.field} has {len(data)} bytes, and should have {size}")
        self.data += data

    def pad(self, multiple: int = 8) -> None:
        self.data += bytes(-self.at % multiple)

    def write(
        self, name: str | int, kind: Kind, value: Any, siblings: Values | None = None
    ) -> None:
        self._path.append(name)
        try:
            kind.write(self, value, siblings or {})
        except (struct.error, TypeError, AttributeError) as error:
            raise ValueError(f"{self.field} cannot hold {value!r:.60}: {error}") from None
        except Malformed as problem:
            raise ValueError(str(problem)) from None
        self._path.pop()

    def struct(self, layout: Layout, values: Values) -> Values:
        for name, kind in layout.items():
            self.write(name, kind, values.get(name), values)
        return values

    def array(self, count: int, element: Kind, items: list[Any]) -> None:
        if len(items) != count:
            raise ValueError(f"{self.field} has {len(items)} entries, and its count says {count}")
        for index, item in enumerate(items):
            self.write(index, element, item)

    def text(self, text: bytes, room: int) -> None:
        if b"\0" in text or len(text) > room:
            raise ValueError(f"{self.field} must be at most {room} bytes, none of them NUL")
        self.data += text.ljust(room, b"\0")


Codec = Cursor | Builder


def _joined(path: list[str | int]) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return "".join(parts).lstrip(".")


def _number(code: str) -> Kind:
    size = struct.calcsize("<" + code)
    unpack = {order: struct.Struct(p + code).unpack_from for order, p in STRUCT_PREFIX.items()}
    return Kind(
        lambda c, _: unpack[c.order](c.data, c.skip(size))[0],
        lambda b, number, _: b.put(struct.pack(STRUCT_PREFIX[b.order] + code, number)),
        size,
        fixed=True,
    )


U8, U16, U32, U64, I32, I64, DOUBLE = map(_number, "BHIQiqd")


def _write_string(builder: Builder, text: bytes, _: Values) -> None:
    room = (len(text) // 64 + 1) * 64
    U32.write(builder, room, {})
    builder.text(text, room)


REST = Kind(lambda c, _: c.take(c.left), lambda b, data, _: b.put(data))
TEXT = Kind(
    lambda c, _: c.text(c.left),
    lambda b, text, _: b.text(text, len(text) + 8 - (b.at + len(text)) % 8),
    1,
)
"""A string, and its padding, that fill the rest."""
STRING = Kind(lambda c, _: c.text(U32.read(c, {})), _write_string, 4)
"""`struct perf_header_string`."""


def constant(value: object) -> Kind:
    """A field that takes no bytes."""
    return Kind(lambda *_: value, lambda *_: None)


def blob(size: int) -> Kind:
    return Kind(lambda c, _: c.take(size), lambda b, data, _: b.put(data, size), size, fixed=True)


def chars(size: int, *, or_fewer: bool = False) -> Kind:
    """`char name[size]`, which needs no NUL when it is full. `or_fewer` lets the end cut it."""
    return Kind(
        lambda c, _: c.take(min(size, c.left) if or_fewer else size).partition(b"\0")[0],
        lambda b, text, _: b.text(text, size),
        0 if or_fewer else size,
        fixed=not or_fewer,
    )


def sized(size: str | Kind) -> Kind:
    """Bytes whose number is in an earlier field, or in a number of this kind just before them."""
    if isinstance(size, str):
        return Kind(lambda c, v: c.take(v[size]), lambda b, data, v: b.put(data, v[size]))
    return converted(
        group(size=size, data=sized("size")),
        lambda values, _: values["data"],
        lambda data, _: {"size": len(data), "data": data},
    )


def array(count: str | int | Kind, element: Kind) -> Kind:
    """A list whose length is an earlier field, a constant, or a number just before it."""
    if isinstance(count, str):
        return Kind(
            lambda c, values: c.array(values[count], element),
            lambda b, items, values: b.array(values[count], element, items),
        )
    if isinstance(count, int):
        return Kind(
            lambda c, _: c.array(count, element),
            lambda b, items, _: b.array(count, element, items),
            count * element.least,
            element.fixed,
        )

    def write(builder: Builder, items: list[Any], _: Values) -> None:
        builder.write("nr", count, len(items))
        builder.array(len(items), element, items)

    return Kind(lambda c, _: c.array(c.read("nr", count), element), write, count.least)


def repeated(element: Kind) -> Kind:
    """A list that fills the rest."""

    def read(cursor: Cursor, _: Values) -> list[Any]:
        items: list[Any] = []
        while cursor.left:
            items.append(cursor.read(len(items), element))
        return items

    return Kind(read, lambda b, items, _: b.array(len(items), element, items))


def later(kind: Kind) -> Kind:
    """A field that a later revision added: None where the bytes end before it."""
    return Kind(
        lambda c, values: kind.read(c, values) if c.left >= max(kind.least, 1) else None,
        lambda b, value, values: value is None or kind.write(b, value, values),
    )


def group(**layout: Kind) -> Kind:
    """A nested struct."""
    return Kind(
        lambda c, _: c.struct(layout),
        lambda b, values, _: b.struct(layout, values),
        sum(kind.least for kind in layout.values()),
        all(kind.fixed for kind in layout.values()),
    )


def steps(describe: Callable[[Codec, Values, Values], object], least: int = 0) -> Kind:
    """A struct whose later fields depend on its earlier ones.

    `describe(codec, values, siblings)` passes each part to `codec.struct`, which fills `values`
    when reading and takes from them when writing.
    """

    def read(cursor: Cursor, siblings: Values) -> Values:
        values: Values = {}
        describe(cursor, values, siblings)
        return values

    return Kind(read, describe, least)


def chosen(choose: Callable[[Values], Kind]) -> Kind:
    """A field whose kind depends on the fields before it."""
    return Kind(lambda c, v: choose(v).read(c, v), lambda b, value, v: choose(v).write(b, value, v))


def converted(
    kind: Kind, decode: Callable[[Any, ByteOrder], Any], encode: Callable[[Any, ByteOrder], Any]
) -> Kind:
    """A field that is shown in another form than it is stored in."""
    return Kind(
        lambda c, values: decode(kind.read(c, values), c.order),
        lambda b, value, values: kind.write(b, encode(value, b.order), values),
        kind.least,
        kind.fixed,
    )


def built(layout: Layout, values: Values, order: ByteOrder) -> bytes:
    builder = Builder(order)
    builder.struct(layout, values)
    return bytes(builder.data)


def bitfields(word: int, widths: Mapping[str, int], order: ByteOrder) -> dict[str, int]:
    """Split a u64 of C bit-fields, which big-endian compilers fill from the top."""
    return {name: word >> shift & mask for name, shift, mask in _bit_places(widths, order)}


def with_bitfields(word: int, widths: Mapping[str, int], order: ByteOrder, values: Values) -> int:
    """`word`, with those of its bit-fields replaced that are among `values`."""
    for name, shift, mask in _bit_places(widths, order):
        if name in values:
            if not 0 <= values[name] <= mask:
                raise ValueError(f"{name} cannot hold {values[name]}: it goes up to {mask}")
            word = word & ~(mask << shift) | values[name] << shift
    return word


def _bit_places(widths: Mapping[str, int], order: ByteOrder) -> Iterator[tuple[str, int, int]]:
    used = 0
    for name, width in widths.items():
        yield name, used if order == "little" else 64 - used - width, (1 << width) - 1
        used += width
