"""The raw data of a tracepoint's samples, decoded by the formats in the TRACING_DATA feature."""

import re
from collections.abc import Mapping

from perfconform.common.text import printable
from perfconform.perfdata import EventField, EventFormat, Feature, Record, RecordType
from perfconform.perfdata.constants import TYPE_TRACEPOINT, ByteOrder
from perfconform.perfdata.fields import Span

_LENGTH = re.compile(rb"\[([0-9]{1,9})\]$")
_WIDTHS = 1, 2, 4, 8


class Tracepoints:
    def __init__(self, features: Mapping[str, Feature], order: ByteOrder) -> None:
        """`features` may still grow, as it does in pipe mode."""
        self._features = features
        self._order: ByteOrder = order
        self._source: Feature | None = None
        self._formats: dict[int | None, EventFormat] = {}

    def format_of(self, record: Record) -> EventFormat | None:
        attribute = record.attribute
        if record.type != RecordType.SAMPLE or not attribute or "raw" not in record.decoded.fields:
            return None
        if (feature := self._features.get("tracing_data")) is not self._source:
            value = feature.value if feature and not feature.damage else None
            self._source = feature
            self._formats = {each.id: each for each in value["formats"]} if value else {}
        is_tracepoint = attribute["type"] == TYPE_TRACEPOINT
        return self._formats.get(attribute["config"]) if is_tracepoint else None

    def fields(self, event: EventFormat, raw: bytes) -> list[Span]:
        """Those that lie inside `raw`, each with its place there."""
        return [
            Span(printable(f.name), f.offset, f.offset + f.size, self._value(f, raw))
            for f in event.fields
            if f.offset + f.size <= len(raw)
        ]

    def _value(self, field: EventField, raw: bytes) -> object:
        """A number, a list of numbers, or a string."""
        end = field.offset + field.size
        # An array of size 0 takes the rest.
        data = raw[field.offset : end if field.size else None]
        words = field.declaration.replace(b"[", b" [").split()
        dynamic = field.declaration.startswith((b"__data_loc", b"__rel_loc"))
        if dynamic:
            size, start = divmod(int.from_bytes(data, self._order), 1 << 16)
            start += end if words[0] == b"__rel_loc" else 0
            data = raw[start : start + size]
        is_array = dynamic or not field.size or b"[" in field.declaration
        if not is_array and field.size in _WIDTHS:
            return self._number(data, field)
        if b"char" in words and b"unsigned" not in words and b"*" not in field.declaration:
            return data.partition(b"\0")[0].decode(errors="surrogateescape")
        length = _LENGTH.search(field.declaration)
        width = field.size // int(length[1]) if length and int(length[1]) else 1
        width = width if width in _WIDTHS else 1
        return [self._number(data[at : at + width], field) for at in range(0, len(data), width)]

    def _number(self, data: bytes, field: EventField) -> int:
        return int.from_bytes(data, self._order, signed=field.signed)


def name_of(event: EventFormat) -> bytes:
    """`sched:sched_switch`."""
    return event.system + b":" + (event.name or b"")
