"""One record: its bytes, and its fields decoded on demand."""

import struct
from copy import copy
from typing import Any, NamedTuple

from perfconform.perfdata import layouts
from perfconform.perfdata.attribute import Attribute, EventTable
from perfconform.perfdata.constants import (
    LAST_KERNEL_TYPE,
    MISC_MMAP_BUILD_ID,
    RECORD_HEADER_SIZE,
    USER_TYPE_START,
    ByteOrder,
    RecordType,
    type_name,
)
from perfconform.perfdata.damage import FormatError
from perfconform.perfdata.excerpt import annotate
from perfconform.perfdata.fields import (
    I32,
    STRUCT_PREFIX,
    Cursor,
    Layout,
    Malformed,
    Span,
    Unterminated,
    Values,
    built,
)
from perfconform.perfdata.meanings import FLAG_FIELDS, meaning
from perfconform.perfdata.place import Place as Place
from perfconform.perfdata.sample import Shape, counter_values

HEADER = {order: struct.Struct(prefix + "IHH") for order, prefix in STRUCT_PREFIX.items()}


class Decoded(NamedTuple):
    fields: Values
    sample_id: Values
    spare: int
    """How many bytes lie between the last field and the trailer, or the end."""
    problem: Malformed | None


class Record:
    """`record["pid"]` is short for `record.fields["pid"]`."""

    __slots__ = ("_cache", "_order", "_shape", "attribute", "misc", "place", "raw", "size", "type")

    def __init__(self, raw: bytes, place: Place, order: ByteOrder, events: EventTable) -> None:
        self.type: int
        self.misc: int
        self.size: int
        self.type, self.misc, self.size = HEADER[order].unpack_from(raw)
        self.raw = raw
        self.place = place
        index = events.resolve(self.type, raw, order)
        self.attribute: Attribute | None = None if index is None else events.attributes[index]
        self._order = order
        self._cache: Decoded | None = None
        self._shape: Shape | None = None
        if index is not None:
            self._shape = events.shapes[index]
        elif events.shapes and self.type != RecordType.SAMPLE and 0 < self.type <= LAST_KERNEL_TYPE:
            self._shape = events.shapes[0]

    @property
    def offset(self) -> int:
        return self.place.offset

    @property
    def name(self) -> str:
        """`MMAP2`, or `TYPE_99` for a type that this reader does not know."""
        return type_name(self.type)

    @property
    def fields(self) -> dict[str, Any]:
        """The body, by the names in the uapi header. Raises `FormatError` if it is damaged."""
        decoded = self._cache or self.decoded
        if decoded.problem is not None and (damage := self.damage):
            raise damage
        return decoded.fields

    @property
    def sample_id(self) -> dict[str, int]:
        """The trailer. Empty for samples, user records, and without `sample_id_all`."""
        return self.decoded.sample_id

    @property
    def time(self) -> int | None:
        """The timestamp of a sample or of a trailer, by which records are ordered."""
        decoded = self.decoded
        return (decoded.fields if self.type == RecordType.SAMPLE else decoded.sample_id).get("time")

    @property
    def spare(self) -> int:
        """How many bytes no field accounts for, after the last one and before any trailer."""
        return self.decoded.spare

    @property
    def damaged(self) -> bool:
        """Whether there is `damage`, without the cost of explaining it."""
        return self.decoded.problem is not None

    @property
    def damage(self) -> FormatError | None:
        """Why the fields cannot be decoded, if they cannot."""
        problem = self.decoded.problem
        if problem is None:
            return None
        if isinstance(problem, Unterminated):
            rule = "string.terminated"
        elif self.type == RecordType.SAMPLE:
            rule = "sample.layout" if self._shape else "id.resolves"
        elif self.type == RecordType.NAMESPACES:
            rule = "namespaces.shape"
        else:
            rule = "record.trailer" if self.type < USER_TYPE_START else "record.layout"
        trailer = self._trailer_size
        reserved = f", before a sample-id trailer of {trailer}" if trailer else ""
        return FormatError(
            rule,
            self.offset,
            f"{self} of {self.size} bytes: {problem}{reserved}",
            expected=problem.expected,
            actual=problem.actual,
            excerpt=self.excerpt(problem.marked(self.spans())),
        )

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]

    def __str__(self) -> str:
        return f"{self.name} record at {self.place}"

    def __repr__(self) -> str:
        return f"<{self}>"

    def replace(
        self, *, misc: int | None = None, sample_id: Values | None = None, **fields: Any
    ) -> "Record":
        """A copy with other fields. Raises `ValueError` for a value that its field cannot hold."""
        misc = self.misc if misc is None else misc
        known = self.fields.keys() | layout_of(self.type, misc, self._shape).keys()
        if unknown := fields.keys() - known or (sample_id or {}).keys() - self.sample_id.keys():
            raise ValueError(f"{self} has no field {min(unknown)}")
        body_end = self.size - self._trailer_size
        return self.with_raw(
            build_record(
                self.type,
                self.fields | fields,
                self._order,
                misc=misc,
                shape=self._shape,
                sample_id=self.sample_id | (sample_id or {}),
                spare=self.raw[body_end - self.spare : body_end],
            )
        )

    def with_raw(self, raw: bytes) -> "Record":
        """A copy with other bytes, and the same place and attribute."""
        changed = copy(self)
        changed.type, changed.misc, changed.size = HEADER[self._order].unpack_from(raw)
        changed.raw, changed._cache = raw, None
        return changed

    @property
    def lacks_prot(self) -> bool:
        """Whether it is an MMAP2 record in the layout from before `prot` and `flags`."""
        by_inode = self.type == RecordType.MMAP2 and not self.misc & MISC_MMAP_BUILD_ID
        return by_inode and layouts.lacks_prot(self.raw)

    @property
    def open_ended(self) -> bool:
        """Whether its attribute selects fields that this reader does not know."""
        return bool(self._shape and self._shape.open_ended)

    @property
    def byte_order(self) -> ByteOrder:
        return self._order

    def span(self, field: str) -> range:
        """Where a field lies in `raw`: `pid`, `link_info[3].ino`, `header.size`, `sample_id`."""
        prefixes = field + ".", field + "["
        parts = [s for s in self.spans() if s.name == field or s.name.startswith(prefixes)]
        if not parts:
            raise KeyError(field)
        return range(parts[0].start, parts[-1].end)

    def offset_of(self, field: str) -> int:
        """The file offset of a field. For a compressed record, that of its container."""
        return self.place.advanced(self.span(field).start).offset

    def excerpt(self, field: str | int = "header") -> tuple[str, ...]:
        """Annotated bytes around a field, or around an index into `raw`."""
        at = self.span(field).start if isinstance(field, str) else field
        spans, covered = [], 0
        for span in [*sorted(self.spans(), key=lambda s: s.start), Span("", self.size, 0, None)]:
            if span.start > covered:
                spans.append(Span("(not decoded)", covered, span.start, None))
            spans.append(span._replace(value=self._as_in_messages(span)))
            covered = max(covered, span.end)
        return annotate(self.raw, self.place.base, spans, at)

    def _as_in_messages(self, span: Span) -> object:
        if span.name in ("addr", "len", "pgoff") and isinstance(span.value, int):
            return hex(span.value)
        named = span.name in FLAG_FIELDS and meaning(self.name, span.name, span.value)
        return named or span.value

    def spans(self) -> list[Span]:
        spans: list[Span] = []
        self._decode(spans)
        return spans

    @property
    def decoded(self) -> Decoded:
        if self._cache is None:
            self._cache = self._decode()
        return self._cache

    @property
    def _trailer_size(self) -> int:
        return self._shape.trailer_size if self._shape and self.type != RecordType.SAMPLE else 0

    def _decode(self, spans: list[Span] | None = None) -> Decoded:
        body_end = self.size - self._trailer_size
        cursor = Cursor(
            self.raw, self._order, 0, self.size, None if spans is None else spans.append
        )
        fields: Values = {}
        sample_id: Values = {}
        if spans is not None:
            cursor.read("header", layouts.HEADER)
        if RECORD_HEADER_SIZE <= body_end < self.size and self._shape:
            cursor.at = body_end
            sample_id = cursor.read("sample_id", self._shape.trailer)
        cursor.at, cursor.end = RECORD_HEADER_SIZE, body_end
        try:
            if body_end < RECORD_HEADER_SIZE:
                least = RECORD_HEADER_SIZE + self._trailer_size
                raise Malformed("the body", 6, "has no room", f"at least {least} bytes", self.size)
            cursor.struct(self._layout(), fields)
        except Malformed as problem:
            return Decoded(fields, sample_id, 0, problem.with_traceback(None))
        return Decoded(fields, sample_id, cursor.left, None)

    def _layout(self) -> Layout:
        return layout_of(self.type, self.misc, self._shape, self.lacks_prot)


def layout_of(type: int, misc: int, shape: Shape | None, without_prot: bool = False) -> Layout:
    """The body of a record."""
    match type:
        case RecordType.SAMPLE if shape:
            return shape.sample
        case RecordType.SAMPLE:
            raise Malformed("", 0, "no attribute describes it", "an attribute", "none")
        case RecordType.READ:
            read_format = shape.read_format if shape else 0
            return {"pid": I32, "tid": I32, "values": counter_values(read_format)}
        case RecordType.MMAP2 if misc & MISC_MMAP_BUILD_ID:
            return layouts.MMAP2_WITH_BUILD_ID
        case RecordType.MMAP2 if without_prot:
            return layouts.MMAP2_WITHOUT_PROT
        case RecordType.HEADER_BUILD_ID:
            return layouts.build_id_event(misc)
    return layouts.LAYOUTS.get(type, {})


def build_record(
    type: int,
    fields: Values,
    order: ByteOrder,
    *,
    misc: int = 0,
    shape: Shape | None = None,
    sample_id: Values | None = None,
    spare: bytes | None = None,
) -> bytes:
    """The bytes of a record. A kernel record needs the `shape` of its attribute.

    Fields of the trailer that `sample_id` lacks are 0. `spare` follows the last field of the body.
    """
    if shape and type != RecordType.SAMPLE:
        values = dict.fromkeys(shape.from_end, 0) | (sample_id or {})
        spare = (spare or b"") + built({"sample_id": shape.trailer}, {"sample_id": values}, order)
    layout = layout_of(type, misc, shape, without_prot=fields.get("prot") is None)
    return layouts.framed(type, misc, layout, fields, order, spare)
