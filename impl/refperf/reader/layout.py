"""The pieces that the tables of records, samples and features are made of.

A layout is a sequence of steps. Each step reads from a `Cursor` and adds to a dict of fields.
"""

import mmap
import struct
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from refperf.reader.damage import Malformed

Buffer = bytes | mmap.mmap
ByteOrder = Literal["little", "big"]
Fields = dict[str, Any]

PREFIX: dict[ByteOrder, str] = {"little": "<", "big": ">"}
"""How `struct` and numpy spell a byte order."""


class Cursor:
    """Reads `data` up to `end`, and never past it."""

    __slots__ = ("at", "data", "end", "order")

    def __init__(self, data: Buffer, order: ByteOrder, at: int = 0, end: int | None = None) -> None:
        self.data = data
        self.order = order
        self.at = at
        self.end = len(data) if end is None else end

    @property
    def left(self) -> int:
        return max(self.end - self.at, 0)

    def skip(self, size: int, what: str) -> int:
        """Step over `size` bytes, and say where they start."""
        start = self.at
        if start + size > self.end:
            raise Malformed(f"{what} needs {size} bytes, and {self.left} are left")
        self.at = start + size
        return start

    def take(self, size: int, what: str) -> bytes:
        return self.data[self.skip(size, what) : self.at]

    def integer(self, size: int, what: str) -> int:
        return int.from_bytes(self.take(size, what), self.order)

    def integers(self, code: str, count: int, what: str) -> tuple[int, ...]:
        start = self.skip(count * struct.calcsize(code), f"{what}[{count}]")
        return struct.unpack_from(f"{PREFIX[self.order]}{count}{code}", self.data, start)

    def terminated(self, what: str) -> bytes:
        """A string and its NUL."""
        nul = self.data.find(b"\0", self.at, self.end)
        if nul < 0:
            raise Malformed(f"{what} has no terminating NUL")
        return self.take(nul + 1 - self.at, what)[:-1]

    def counted_string(self, what: str) -> bytes:
        """A feature's string: a u32 length, and that many bytes with their padding."""
        return until_nul(self.take(self.integer(4, f"the length of {what}"), what))


Step = Callable[[Cursor, Fields], None]
Layout = tuple[Step, ...]


def parse(layout: Iterable[Step], cursor: Cursor) -> Fields:
    fields: Fields = {}
    for step in layout:
        step(cursor, fields)
    return fields


def until_nul(data: bytes) -> bytes:
    return data.partition(b"\0")[0]


def fixed(spec: str) -> Step:
    """Fields of fixed size, as `name:code` with the codes of `struct`. Padding has no name."""
    items = [item.rpartition(":") for item in spec.split()]
    names = [name for name, _, _ in items if name]
    codes = "".join(code for _, _, code in items)
    formats = {order: struct.Struct(prefix + codes) for order, prefix in PREFIX.items()}
    size = formats["little"].size
    what = ", ".join(names) or "padding"

    def step(cursor: Cursor, fields: Fields) -> None:
        values = formats[cursor.order].unpack_from(cursor.data, cursor.skip(size, what))
        fields.update(zip(names, values, strict=True))

    return step


def field(name: str, read: Callable[[Cursor], Any]) -> Step:
    def step(cursor: Cursor, fields: Fields) -> None:
        fields[name] = read(cursor)

    return step


def string(name: str) -> Step:
    return field(name, lambda cursor: cursor.terminated(name))


def chars(name: str, size: int) -> Step:
    """A string in an array of fixed size."""
    return field(name, lambda cursor: until_nul(cursor.take(size, name)))


def rest(name: str) -> Step:
    return field(name, lambda cursor: cursor.take(cursor.left, name))


def blob(name: str, size_field: str) -> Step:
    def step(cursor: Cursor, fields: Fields) -> None:
        fields[name] = cursor.take(fields[size_field], name)

    return step


def integers(name: str, code: str, count_field: str) -> Step:
    def step(cursor: Cursor, fields: Fields) -> None:
        fields[name] = cursor.integers(code, fields[count_field], name)

    return step


def array(name: str, count_field: str, *element: Step) -> Step:
    def step(cursor: Cursor, fields: Fields) -> None:
        count = fields[count_field]
        try:
            fields[name] = [parse(element, cursor) for _ in range(count)]
        except Malformed:
            raise Malformed(f"{count_field} is {count}, and there is room for fewer") from None

    return step


def nested(name: str, *layout: Step) -> Step:
    return field(name, lambda cursor: parse(layout, cursor))


def choice(selector: str, layouts: Mapping[int, Layout], otherwise: Layout = ()) -> Step:
    """A union, of which an earlier field names the member."""

    def step(cursor: Cursor, fields: Fields) -> None:
        for member in layouts.get(fields[selector], otherwise):
            member(cursor, fields)

    return step


def if_room(size: int, *layout: Step) -> Step:
    """Fields that older writers did not have."""

    def step(cursor: Cursor, fields: Fields) -> None:
        if cursor.left >= size:
            fields.update(parse(layout, cursor))

    return step


class BitFields:
    """C bit fields in one word, as `name` or `name:width`. Big-endian ABIs fill it from the top."""

    def __init__(self, word_bits: int, spec: str) -> None:
        self._places: dict[ByteOrder, list[tuple[str, int, int]]] = {"little": [], "big": []}
        used = 0
        for item in spec.split():
            name, _, digits = item.partition(":")
            width = int(digits or 1)
            mask = (1 << width) - 1
            self._places["little"].append((name, used, mask))
            self._places["big"].append((name, word_bits - used - width, mask))
            used += width

    def split(self, word: int, order: ByteOrder) -> dict[str, int]:
        return {name: word >> shift & mask for name, shift, mask in self._places[order]}

    def join(self, values: Mapping[str, int]) -> int:
        """The word as a little-endian machine has it."""
        return sum(values[name] << shift for name, shift, _ in self._places["little"])
