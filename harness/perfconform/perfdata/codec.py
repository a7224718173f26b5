"""The cursor that reads a layout table from bytes, and the builder that writes one."""

import struct
from collections.abc import Callable, Iterable, Mapping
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
    word: bool = False
    """Whether it is a plain u64, of which many can be read at once."""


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

    def marked(self, spans: Iterable[Span]) -> int:
        """Where the bytes are that an excerpt should mark, given the fields that were read."""
        return self.at


class Overcount(Malformed):
    """A list with more entries than there is room for."""

    def marked(self, spans: Iterable[Span]) -> int:
        """The field that has the count, or else the last: a bitmap's follows from its size."""
        before = [span for span in spans if span.end <= self.at]
        counts = [s for s in before if s.value == self.actual and _is_count(s.name)]
        return max((span.start for span in counts or before), default=self.at)


def _is_count(field: str) -> bool:
    return field.rpartition(".")[2].startswith(("nr", "count"))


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
            raise Overcount(self.field, self.at, problem, f"a count of at most {room}", count)
        if element.word and not self._on_span:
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
        except KeyError as missing:
            raise ValueError(f"{self.field} lacks {missing}") from None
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
        if isinstance(text, str):
            raise TypeError("it takes bytes")
        if b"\0" in text:
            raise ValueError(f"{self.field} cannot hold a NUL")
        if len(text) > room:
            raise ValueError(f"{self.field} has {len(text)} bytes, and room for {room}")
        self.data += text.ljust(room, b"\0")


Codec = Cursor | Builder


def _joined(path: list[str | int]) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return "".join(parts).lstrip(".")
