"""What is compared of each part of a recording, and where each field of it lies."""

from typing import Any, NamedTuple

from perfconform.files.show import contents
from perfconform.files.show.reading import Reading
from perfconform.perfdata import Attribute, Place, Record, RecordType
from perfconform.perfdata.attribute import FLAGS
from perfconform.perfdata.constants import RECORD_HEADER_SIZE, ByteOrder
from perfconform.perfdata.features import BITS
from perfconform.perfdata.fields import Span, Values
from perfconform.perfdata.layouts import FIXED_SIZES

_AUXTRACE_SIZE = RECORD_HEADER_SIZE + FIXED_SIZES[RecordType.AUXTRACE]


class Side(NamedTuple):
    """One file's attribute, feature or record, ready to compare."""

    owner: str
    values: Any
    place: Place
    raw: bytes
    """Compared too, for its padding. Empty where the bytes may differ."""
    spans: list[Span]
    """With their places in `raw`."""

    def as_far_as(self, other: "Side") -> "Side":
        """The fields as they are stored, counts included, up to damage on either side."""
        shared = {span.name for span in other.spans}
        return self._replace(values={s.name: s.value for s in self.spans if s.name in shared})

    def place_of(self, path: str) -> Place:
        """That of the field, or else of the nearest thing around it."""
        starts = {span.name: span.start for span in reversed(self.spans)}
        while path and path not in starts:
            if inner := [at for name, at in starts.items() if name.startswith(f"{path}.")]:
                return self.place.advanced(min(inner))
            path = path[: max(path.rfind("."), path.rfind("["), 0)]
        return self.place.advanced(starts.get(path, 0))


def of_attribute(attribute: Attribute) -> Side:
    values = contents.of_attribute(attribute) | {"ids": attribute.ids}
    spans = _attribute_spans(attribute, "", 0)
    return Side("attribute", values, Place(attribute.offset), attribute.raw, spans)


def of_feature(reading: Reading, name: str) -> Side | None:
    if not (feature := reading.walk.features.get(name)):
        return None
    # In pipe mode a feature is padded to whole words.
    values, raw = contents.of_feature(feature), feature.raw + bytes(-feature.size % 8)
    if name == "compressed" and values and not feature.damage:
        values, raw = _without_block_sizes(values), b""
    elif name == "auxtrace" and values and not feature.damage:
        values = [{"target": _target(reading, e["file_offset"]), "sz": e["sz"]} for e in values]
        raw = b""
    spans = [
        Span(path.removeprefix(name).lstrip("."), start - feature.offset, 0, None)
        for path, start, _, _ in feature.spans()
    ]
    return Side(name, values, Place(feature.offset), raw, spans)


def of_event_types(reading: Reading) -> Side | None:
    section = reading.store.header.event_types
    data = reading.store.read(Place(section.offset), section.size)
    return Side("header", {"data": data}, Place(section.offset), data, []) if data else None


def of_record(record: Record, order: ByteOrder) -> Side:
    values, spans, fields = values_of(record, order), record.spans(), record.decoded.fields
    if record.type == RecordType.HEADER_ATTR and "attr" in fields:
        spans += _attribute_spans(Attribute(0, fields["attr"], order), "attr.", RECORD_HEADER_SIZE)
    raw = b"" if values.get("feat_id") == BITS["compressed"] else record.raw
    return Side(record.name, values, record.place, raw, spans)


def values_of(record: Record, order: ByteOrder) -> Values:
    values = contents.of_record(record, order)
    if values.get("feat_id") == BITS["compressed"] and values["value"]:
        values["value"] = _without_block_sizes(values["value"])
    if record.spare or record.damaged:
        body = [span.end for span in record.spans() if not span.name.startswith("sample_id")]
        end = record.span("sample_id").start if record.sample_id else record.size
        values["undecoded"] = {"bytes": record.raw[max(body) : end]}
    header = {"type": record.type, "misc": record.misc, "size": record.size}
    return {"header": header, **values, "sample_id": record.sample_id}


def _attribute_spans(attribute: Attribute, prefix: str, shift: int) -> list[Span]:
    starts = {span.name: span.start for span in attribute.spans()}
    starts |= dict.fromkeys([*FLAGS, "reserved_flags"], starts["flags"])
    return [Span(prefix + name, shift + at, 0, None) for name, at in starts.items()]


def _without_block_sizes(compressed: Values) -> Values:
    return {name: value for name, value in compressed.items() if name not in ("ratio", "mmap_len")}


def _target(reading: Reading, offset: int) -> Values:
    """What an entry of the AUXTRACE index points to, which stays the same when records move."""
    raw = reading.store.read(Place(offset), _AUXTRACE_SIZE)
    if len(raw) == _AUXTRACE_SIZE and int.from_bytes(raw[:4], reading.order) == RecordType.AUXTRACE:
        whole = raw[:6] + _AUXTRACE_SIZE.to_bytes(2, reading.order) + raw[8:]
        return Record(whole, Place(offset), reading.order, reading.walk.events).fields
    return {}
