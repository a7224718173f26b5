"""What an attribute, a feature or a record holds, as nested dicts and lists of plain values.

The result is the same in either byte order, so `diff --exact` compares it too.
"""

from typing import Any

from perfconform.common.text import printable
from perfconform.perfdata import Attribute, EventFormat, Feature, Record, RecordType
from perfconform.perfdata.attribute import FLAGS, KNOWN_SIZE
from perfconform.perfdata.constants import ByteOrder
from perfconform.perfdata.fields import Values, bitfields
from perfconform.perfdata.sample import BRANCH_FLAGS


def of_attribute(attribute: Attribute) -> Values:
    """Every field, with each flag in place of the word that holds them."""
    values: Values = dict(attribute.fields)
    values["reserved_flags"] = _reserved(values.pop("flags"), FLAGS, attribute.byte_order)
    if unknown := attribute.raw[KNOWN_SIZE:].rstrip(b"\0"):
        values["unknown_fields"] = unknown
    return values


def of_feature(feature: Feature) -> Any:
    """A section that is damaged, or whose layout is unknown, is `{"data": its bytes}`."""
    if feature.damage:
        return {"data": feature.raw}
    value = feature.value
    if isinstance(value, bytes) and len(value) == feature.size:
        return {"data": value}
    return _plain(value)


def of_record(record: Record, order: ByteOrder) -> Values:
    """The body. Of a damaged record, it is the fields before the damage."""
    values = dict(record.decoded.fields)
    if record.type == RecordType.HEADER_ATTR and "attr" in values:
        values["attr"] = of_attribute(Attribute(record.offset, values["attr"], order))
    elif record.type == RecordType.HEADER_FEATURE and values.get("feat_id", 256) < 256:
        data = values.pop("data")
        values["value"] = of_feature(
            Feature(values["feat_id"], data, range(len(data)), 0, order, {})
        )
    elif stack := values.get("branch_stack"):
        values["branch_stack"] = stack | {"lbr": [_branch(each, order) for each in stack["lbr"]]}
    return {name: value for name, value in values.items() if value is not None}


def _branch(entry: Values, order: ByteOrder) -> Values:
    """Without the flags that are 0."""
    entry = entry | {"reserved_flags": _reserved(entry["flags"], BRANCH_FLAGS, order)}
    return {k: v for k, v in entry.items() if k in ("from", "to") or (v and k != "flags")}


def _reserved(word: int, known: dict[str, int], order: ByteOrder) -> int:
    used = sum(known.values())
    return bitfields(word, {"known": used, "rest": 64 - used}, order)["rest"]


def _plain(value: object) -> Any:
    if isinstance(value, Attribute):
        return {"name": value.name, "ids": value.ids, "attr": of_attribute(value)}
    if isinstance(value, EventFormat):
        return {"system": value.system, "name": value.name, "id": value.id, "text": value.text}
    if isinstance(value, dict):
        return {printable(name): _plain(item) for name, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value
