"""A tracepoint's fields, with the names and types that perf gives them."""

import re

import numpy as np

from refperf.bulk.arrays import Array, Pieces, everywhere, spread
from refperf.bulk.samples import require
from refperf.ctf.metadata import HEX64, S32, S64, STRING, U32, U64, Field, Type, identifier
from refperf.ctf.streams import Column
from refperf.ctf.strings import encode_strings
from refperf.reader.tracing import TraceField

_INTEGER_SIZES = 1, 2, 4, 8
_ELEMENT_SIZES = (
    (r"long long|64\b|64_t", 8),
    (r"\*|long|size_t|cpumask", None),
    (r"short|16\b|16_t", 2),
    (r"\bint\b|32\b|32_t|unsigned$|\b[pug]id_t", 4),
)
"""By a pattern in the C type. None is the size of a long. Any other type is taken as bytes."""


class TracepointField:
    """One field of the kernel's format, which is two in CTF if it is an array of varying length."""

    def __init__(self, field: TraceField, long_size: int, taken: set[str]) -> None:
        self._field = field
        self._dynamic = field.type.startswith(("__data_loc", "__rel_loc")) and field.size == 4
        self._is_array = (
            self._dynamic or field.dimension is not None or field.size not in _INTEGER_SIZES
        )
        self._element_size = self._guess_element_size(long_size) if self._is_array else field.size
        self._type = self._ctf_type()
        name = identifier(field.name, taken)
        self.declared: tuple[Field, ...]
        if self._type == STRING or not self._is_array:
            self.declared = (Field(name, self._type),)
        elif self._dynamic or not field.size:
            length = identifier(f"{field.name}_len", taken)
            self.declared = Field(length, U32), Field(name, self._type, length)
        else:
            self.declared = (Field(name, self._type, field.size // self._element_size),)

    def columns(self, raw: Pieces, prefix: str) -> list[Column]:
        found = self._locate(raw, prefix)
        if self._type == STRING:
            return [encode_strings(found)]
        stored = f"{prefix}{'i' if self._field.signed else 'u'}{self._element_size}"
        written = np.dtype(prefix + self._type.code)
        if not self._is_array:
            return [everywhere(raw.data, stored)[found.starts].astype(written)]
        counts = found.sizes // self._element_size
        elements = everywhere(raw.data, stored)[spread(found.starts, counts, self._element_size)]
        array = Pieces.packed(elements.astype(written).view(np.uint8), counts * written.itemsize)
        return [counts.astype(np.uint32), array] if len(self.declared) == 2 else [array]

    def _locate(self, raw: Pieces, prefix: str) -> Pieces:
        field = self._field
        cause = f"its raw data ends before the tracepoint field {field.name!r} does"
        require(raw.sizes >= field.offset + field.size, cause)
        offsets: Array = np.full(len(raw.sizes), field.offset)
        # An array of size 0 takes the rest of the data.
        sizes = np.full_like(offsets, field.size) if field.size else raw.sizes - offsets
        if self._dynamic:
            locations = everywhere(raw.data, prefix + "I")[raw.starts + offsets].astype(np.int64)
            base = field.offset + field.size if field.type.startswith("__rel_loc") else 0
            offsets, sizes = base + (locations & 0xFFFF), locations >> 16
            require((offsets + sizes <= raw.sizes) | (sizes == 0), cause)
        return Pieces(raw.data, raw.starts + offsets, sizes)

    def _guess_element_size(self, long_size: int) -> int:
        field = self._field
        if re.fullmatch(r"[1-9][0-9]{0,8}", field.dimension or ""):
            size, remainder = divmod(field.size, int(field.dimension or ""))
            if size in _INTEGER_SIZES and not remainder:
                return size
        if field.dimension is None and not self._dynamic:
            return 1
        matches = (
            size or long_size for type, size in _ELEMENT_SIZES if re.search(type, field.type)
        )
        size = next(matches, 1)
        return size if size in _INTEGER_SIZES and (self._dynamic or not field.size % size) else 1

    def _ctf_type(self) -> Type:
        field = self._field
        if (field.dimension is not None or not field.size) and re.search("char|u8|s8", field.type):
            return STRING
        if field.signed:
            return S64 if self._element_size == 8 else S32
        if re.search(r"long|\*|cpumask", field.type):
            return HEX64
        return U64 if self._element_size == 8 else U32
