"""The parts of a recording as lines for a terminal."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from perfconform.common.text import count, quoted
from perfconform.files.show import contents
from perfconform.files.show.reading import Reading
from perfconform.files.show.values import text_of
from perfconform.perfdata import Attribute, Feature, FormatError, Record, Section
from perfconform.perfdata.attribute import FLAGS
from perfconform.perfdata.constants import type_name
from perfconform.perfdata.fields import Values

ENTRIES_SHOWN = 12
"""Of a list in a feature, in the overview."""
LONGEST_LINE = 400
"""Of a feature, in the overview."""

_ALWAYS_SHOWN = "type", "size", "config", "sample_type"
_WORD = re.compile(r'(?:"(?:\\.|[^"\\])*"|\S)+')


def overview(reading: Reading, counts: Counter[int], width: int | None) -> Iterator[str]:
    header = reading.store.header
    yield f"header: {reading.store.mode} mode, {header.byte_order}-endian, {header.size} bytes"
    if reading.store.sections:
        yield f"  attrs        {_section(header.attrs)}, in entries of {header.attr_size}"
        yield f"  data         {_section(header.data)}"
        if header.event_types.size:
            yield f"  event_types  {_section(header.event_types)}"
    for index, attribute in enumerate(reading.walk.events.attributes):
        yield ""
        yield f"{attribute_name(index, attribute)} at {attribute.offset:#x}"
        for name, value in _attribute(attribute).items():
            yield from _folded(f"  {name:18}  ", value, width)
    if features := reading.walk.features.values():
        yield ""
        yield "features"
        column = max(len(feature.name) for feature in features)
        for feature in features:
            head = f"  {feature.offset:#08x}  {feature.name.upper():{column}}  "
            for line in _feature(feature):
                yield from _folded(head, line, width)
                head = " " * len(head)
    yield ""
    yield count(counts.total(), "record")
    for type, number in counts.most_common():
        yield f"  {number:{len(str(max(counts.values())))}}  {type_name(type)}"


def attribute_name(index: int, attribute: Attribute) -> str:
    return f"attribute {index}" + (f" {quoted(attribute.name)}" if attribute.name else "")


def flags_of(attribute: Attribute) -> str:
    """`disabled inherit precise_ip=2`."""
    values = contents.of_attribute(attribute)
    flags = ((name, values[name]) for name in (*FLAGS, "reserved_flags") if values[name])
    return " ".join(n if FLAGS.get(n) == 1 else f"{n}={value}" for n, value in flags) or "0"


def record_lines(reading: Reading, record: Record, width: int | None) -> Iterator[str]:
    """One line, or with a width as many as it takes. It starts with what `--at` takes."""
    place, name = record.place, record.name
    where = f"{place.file}:" * bool(place.file) + f"{place.offset:#08x}"
    where += "" if place.inner_offset is None else f":{place.inner_offset:#06x}"
    values = contents.of_record(record, reading.order)
    words = [f"misc={text_of(name, 'misc', record.misc)}"] * bool(record.misc)
    if record.attribute and record.attribute.name and name == "SAMPLE":
        words.insert(0, quoted(record.attribute.name))
    if "attr" in values:
        words.append(_pairs("attribute", _without_zeros(values.pop("attr"))))
    if event := reading.tracepoints.format_of(record):
        fields = reading.tracepoints.fields(event, values.pop("raw"))
        values["tracepoint"] = {field.name: field.value for field in fields}
    if record.sample_id:
        values["sample_id"] = record.sample_id
    words.append(_pairs(name, values))
    if record.spare >= 8:  # Fewer are padding.
        words.append(f"(and {count(record.spare, 'byte')} not decoded)")
    if problem := record.decoded.problem:
        words.append(f"DAMAGED: {problem}")
    return _folded(f"{where}  {name}  ", " ".join(filter(None, words)), width, indent=10)


def damage_lines(damage: FormatError) -> Iterator[str]:
    yield f"DAMAGED: {damage}"
    if damage.cause:
        yield f"  cause: {damage.cause}"


def _section(section: Section) -> str:
    return f"{section.offset:#08x} to {section.end:#08x}, {count(section.size, 'byte')}"


def _attribute(attribute: Attribute) -> dict[str, str]:
    values = _without_zeros(contents.of_attribute(attribute))
    shown = {
        "sample_freq" if name == "sample_period" and attribute["freq"] else name: text_of(
            "attribute", name, value
        )
        for name, value in values.items()
        if name not in FLAGS and name != "reserved_flags"
    }
    return shown | {"flags": flags_of(attribute), "ids": _ranges(attribute.ids) or "none"}


def _without_zeros(attribute: Values) -> Values:
    return {name: value for name, value in attribute.items() if value or name in _ALWAYS_SHOWN}


def _ranges(numbers: Iterable[int]) -> str:
    """`3 7-10`."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return " ".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)


def _pairs(owner: str, values: Values) -> str:
    return " ".join(f"{name}={text_of(owner, name, value)}" for name, value in values.items())


def _feature(feature: Feature) -> list[str]:
    if damage := feature.damage:
        return [f"DAMAGED: {damage}"]
    lines = list(_entries(feature.name, contents.of_feature(feature))) or ["empty"]
    shown = lines[:ENTRIES_SHOWN]
    shown = [line[:LONGEST_LINE] + ".." * (len(line) > LONGEST_LINE) for line in shown]
    if shown != lines:
        more = f"and {len(lines) - len(shown)} more; " * (len(lines) > len(shown))
        shown.append(f"({more}--at {feature.offset:#x} shows all)")
    return shown


def _entries(name: str, value: Any) -> Iterator[str]:
    """A line for the plain fields of a feature, and one for each entry of its tables."""
    if value in (None, []):
        return
    if value is True:
        yield "present"
    elif name == "build_id":
        yield from (f"{each['build_id'].hex()} {quoted(each['filename'])}" for each in value)
    elif name == "event_desc":
        yield from (
            f"{quoted(each['name'])} ids {_ranges(each['ids']) or 'none'}" for each in value
        )
    elif name == "tracing_data":
        for each in value["formats"]:
            yield f"{quoted(each['system'] + b':' + (each['name'] or b''))} id {each['id']}"
    elif _is_table(value):
        yield from (_pairs(name, entry) for entry in value)
    elif isinstance(value, dict):
        tables = {key: item for key, item in value.items() if _is_table(item)}
        yield _pairs(name, {key: item for key, item in value.items() if key not in tables})
        for key, table in tables.items():
            yield from (f"{key}[{i}] {_pairs(name, entry)}" for i, entry in enumerate(table))
    elif isinstance(value, list):
        yield " ".join(text_of(name, name, item) for item in value)
    else:
        yield text_of(name, name, value)


def _is_table(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value) and bool(value)


def _folded(head: str, text: str, width: int | None, indent: int | None = None) -> Iterator[str]:
    """Break between words, and never inside a quoted string."""
    if width is None:
        yield (head + text).rstrip()
        return
    line, empty = head, True
    for word in _WORD.findall(text):
        if not empty and len(line) + len(word) > width:
            yield line.rstrip()
            line = " " * (indent or len(head))
        line, empty = f"{line}{word} ", False
    yield line.rstrip()
