"""A file being written, in which every field has a label, so that a description can damage it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, Literal

Values = dict[str, Any]
ByteOrder = Literal["little", "big"]

STRUCTS = {
    "bpf_entry": "key:text64 value:text256",
    "capability": "name:string value:string",
    "group": "name:string leader:u32 members:u32",
    "id_entry": "id:u64 idx:u64 cpu:u64 tid:u64",
    "namespace": "dev:u64 inode:u64",
    "numa_node": "node:u32 total:u64 free:u64 cpus:string",
    "place": "core:u32 socket:u32",
    "pmu": "type:u32 name:string",
    "stat_term": "tag:u64 value:u64",
    "thread": "pid:u64 comm:text16",
}
STRING_ALIGNMENT = 64
INTEGER_SIZES = {"u8": 1, "u16": 2, "u32": 4, "u64": 8}


class Blob:
    """Bytes in one byte order.

    A layout is a row of `name:type`. The name `_` is padding, and `#name` is the length of `name`.
    The types are `u8` to `u64`; `text`, which ends with a NUL; `hex`, bytes given in hexadecimal;
    either of those with a fixed size, as in `text16`; `string`, a text after its length; and the
    names in STRUCTS. `[]` after a type repeats it.
    """

    def __init__(self, order: ByteOrder) -> None:
        self.order: ByteOrder = order
        self.data = bytearray()
        self.labels: dict[str, slice] = {}
        self._scope = ""

    def __len__(self) -> int:
        return len(self.data)

    @contextmanager
    def scope(self, name: str) -> Iterator[None]:
        """Label this place `name`, and put `name.` before the labels of what is written here."""
        outer = self._scope
        self.raw(name, b"")
        self._scope = f"{outer}{name}."
        yield
        self._scope = outer

    def raw(self, label: str, data: bytes) -> None:
        start = len(self.data)
        self.labels[self._scope + label] = slice(start, start + len(data))
        self.data += data

    def set(self, label: str, value: int) -> None:
        place = self.labels[self._scope + label]
        self.data[place] = value.to_bytes(place.stop - place.start, self.order)

    def align(self, start: int) -> None:
        self.data += bytes((start - len(self)) % 8)

    def write(self, layout: str, values: Mapping[str, Any]) -> Values:
        """Write the fields of a layout, and return the values that it used."""
        used: Values = {}
        for name, kind in _fields_of(layout):
            if name == "_":
                self._put(name, kind, 0)
            elif name.startswith("#"):
                self._put(f"{name[1:]}-count", kind, _length(values[name[1:]]))
            else:
                self._put(name, kind, values[name])
                used[name] = values[name]
        return used

    def bitfields(self, widths: Mapping[str, int], values: Mapping[str, int]) -> int:
        """The u64 that C bit-fields make. A big-endian compiler starts at the other end."""
        word = position = 0
        for name, width in widths.items():
            shift = position if self.order == "little" else 64 - position - width
            word |= values.get(name, 0) << shift
            position += width
        return word

    def _put(self, label: str, kind: str, value: Any) -> None:
        if kind.endswith("[]"):
            for index, element in enumerate(value):
                self._put(f"{label}.{index}", kind.removesuffix("[]"), element)
        elif kind in STRUCTS:
            with self.scope(label):
                self.write(STRUCTS[kind], value)
        elif kind == "string":
            text = _terminated(value)
            text += bytes(-len(text) % STRING_ALIGNMENT)
            self._put(f"{label}-length", "u32", len(text))
            self.raw(label, text)
        else:
            self.raw(label, self._scalar(kind, value))

    def _scalar(self, kind: str, value: Any) -> bytes:
        if kind in INTEGER_SIZES:
            return int(value).to_bytes(INTEGER_SIZES[kind], self.order)
        base = kind.rstrip("0123456789")
        size = kind.removeprefix(base)
        data = _terminated(value) if base == "text" else bytes.fromhex(value)
        if size and len(data) > int(size):
            raise ValueError(f"{value!r} does not fit in {kind}")
        return data.ljust(int(size or 0), b"\0")


@cache
def _fields_of(layout: str) -> list[list[str]]:
    return [field.split(":") for field in layout.split()]


def _terminated(text: str) -> bytes:
    return text.encode(errors="surrogateescape") + b"\0"


def _length(value: str | list[Any]) -> int:
    return len(bytes.fromhex(value)) if isinstance(value, str) else len(value)
