"""The vocabulary of layout tables: kinds of field, each of which both reads and writes."""

import struct
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from perfconform.perfdata.codec import STRUCT_PREFIX as STRUCT_PREFIX
from perfconform.perfdata.codec import Buffer as Buffer
from perfconform.perfdata.codec import Builder as Builder
from perfconform.perfdata.codec import Codec as Codec
from perfconform.perfdata.codec import Cursor as Cursor
from perfconform.perfdata.codec import Kind as Kind
from perfconform.perfdata.codec import Layout as Layout
from perfconform.perfdata.codec import Malformed as Malformed
from perfconform.perfdata.codec import Span as Span
from perfconform.perfdata.codec import Unterminated as Unterminated
from perfconform.perfdata.codec import Values as Values
from perfconform.perfdata.constants import ByteOrder


def _number(code: str) -> Kind:
    size = struct.calcsize("<" + code)
    unpack = {order: struct.Struct(p + code).unpack_from for order, p in STRUCT_PREFIX.items()}
    return Kind(
        lambda c, _: unpack[c.order](c.data, c.skip(size))[0],
        lambda b, number, _: b.put(struct.pack(STRUCT_PREFIX[b.order] + code, number)),
        size,
        fixed=True,
        word=code == "Q",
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
