"""The parts of a recording as objects for JSON."""

from typing import Any

from perfconform.files.show import contents, tracepoints
from perfconform.files.show.reading import Bytes, Inside, Part, Reading
from perfconform.files.show.values import json_of
from perfconform.perfdata import Attribute, Feature, FormatError, Header, Place, Record
from perfconform.perfdata.fields import Values
from perfconform.perfdata.meanings import meaning


def of_part(reading: Reading, part: Part) -> Values:
    match part:
        case Header():
            sections = {name: getattr(part, name) for name in ("attrs", "data", "event_types")}
            return {
                "part": "header",
                "mode": reading.store.mode,
                "byte_order": part.byte_order,
                "size": part.size,
                "attr_size": part.attr_size,
                **{name: section._asdict() for name, section in sections.items()},
                "feature_bits": part.feature_bits,
            }
        case Attribute():
            fields = contents.of_attribute(part)
            return {
                "part": "attribute",
                "index": reading.index_of(part),
                "offset": part.offset,
                "name": json_of(part.name),
                "ids": part.ids,
                "fields": json_of(fields),
                "names": _names("attribute", fields),
            }
        case Feature():
            return {
                "part": "feature",
                "name": part.name,
                "bit": part.bit,
                "offset": part.offset,
                "size": part.size,
                "value": json_of(contents.of_feature(part)),
                "damage": part.damage and of_damage(part.damage),
            }
        case Record():
            return _record(reading, part)
        case Inside():
            return _record(reading, part.record)
        case Bytes():
            return {"part": "bytes", **_place(part.place), "in": part.what, "data": part.data.hex()}


def of_damage(damage: FormatError) -> Values:
    return {name: getattr(damage, name) for name in ("rule", "offset", "message", "cause")}


def _record(reading: Reading, record: Record) -> Values:
    fields = contents.of_record(record, reading.order)
    result: dict[str, Any] = {
        "part": "record",
        **_place(record.place),
        "type": record.type,
        "name": record.name,
        "misc": record.misc,
        "size": record.size,
        "attribute": record.attribute and reading.index_of(record.attribute),
        "fields": json_of(fields),
        "sample_id": record.sample_id,
        "names": _names(record.name, {"misc": record.misc, **fields}),
    }
    if event := reading.tracepoints.format_of(record):
        spans = reading.tracepoints.fields(event, fields["raw"])
        result["tracepoint"] = {
            "name": json_of(tracepoints.name_of(event)),
            "fields": {span.name: span.value for span in spans},
        }
    if record.spare or record.damaged:
        result["bytes"] = record.raw.hex()
    if damage := record.damage:
        result["damage"] = of_damage(damage)
    return result


def _place(place: Place) -> Values:
    return {name: value for name, value in place._asdict().items() if value is not None}


def _names(owner: str, fields: Values) -> dict[str, str]:
    return {name: said for name, value in fields.items() if (said := meaning(owner, name, value))}
