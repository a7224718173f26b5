"""What the recording rules share: their sources, and comparing fields."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from perfconform.common.text import as_bytes, common_start, printable, quoted
from perfconform.evidence.conditions import SLOTS
from perfconform.evidence.schema import Namespace
from perfconform.perfdata import Record
from perfconform.perfdata.constants import MISC_CPUMODE_MASK
from perfconform.perfdata.meanings import FLAG_FIELDS, meaning
from perfconform.recorders.rules.run import Who
from perfconform.results.rule import Check, Finding

FILE_FORMAT = "perf.data-file-format.txt"
PERF_RECORD = "perf-record(1)"
MAN_PAGE = "perf_event_open(2)"
PERFS_RECORDER = "tools/perf/builtin-record.c"
PERFS_READER = "tools/perf/util/machine.c"
PERFS_SYNTHESIS = "tools/perf/util/synthetic-events.c"

SAME_MOMENT = 1_000_000_000
"""The kernel reads its clock twice for some records, and a virtual CPU can stall between."""
CLOCK_SLACK = 50_000_000
"""Nanoseconds by which perf's clock may differ between CPUs, or drift from the agent's."""

Allowed = Mapping[str, Collection[Any]]
"""Each field's right values. There are several where the ABI or the timing leaves a choice."""

_HEXADECIMAL: tuple[str, ...] = ("addr", "len", "pgoff", "prot", "flags", "header.misc")
_HEXADECIMAL += ("ip", "phys_addr", "data_src")
_LONGEST_TEXT = 100


def uapi(name: str) -> str:
    return f"linux/perf_event.h, {name}"


def value_of(record: Record, field: str) -> Any:
    """Of `pid`, `header.misc` or `values.cntr[1].id`. None if the record has no such field."""
    if field.startswith("header."):
        return getattr(record, field.removeprefix("header."))
    if field.startswith("sample_id."):
        return record.sample_id.get(field.removeprefix("sample_id."))
    if field == "build_id" and field in record.fields:
        return record["build_id"][: record["build_id_size"]].hex()
    value: Any = record.fields
    if field.isidentifier():
        return value.get(field)
    for name, index in re.findall(r"(\w+)(?:\[(\d+)\])?", field):
        value = value.get(name) if value else None
        value = value[int(index)] if index and value else value
    return value


def show(field: str, value: Any) -> str:
    if isinstance(value, bytes):
        if len(value) <= _LONGEST_TEXT:
            return quoted(value)
        return f"{quoted(value[:40])}...{quoted(value[-40:])} ({len(value)} bytes)"
    return hex(value) if field in _HEXADECIMAL else str(value) or "nothing"


def show_in(record: Record, field: str, value: Any) -> str:
    """The same, with the flags by the names that they have in this type of record."""
    if field in FLAG_FIELDS:
        return meaning(record.name, field, value) or (hex(value) if value else "0")
    return show(field, value)


def compare(record: Record, who: Who, allowed: Allowed) -> Check:
    """The first field that holds none of its right values. Absent fields are not compared."""
    for field, values in allowed.items():
        actual = value_of(record, field)
        if actual is not None and actual not in values:
            return wrong_value(record, who, field, values)
    return None


def wrong_value(
    record: Record, who: Who, field: str, right: Collection[Any], whence: str = ""
) -> Finding:
    """The message may shorten a long text. The finding has it whole, and marks where it differs."""
    actual = value_of(record, field)
    expected = _either(show_in(record, field, value) for value in right)
    finding = wrong_field(record, who, field, show_in(record, field, actual), expected + whence)
    if not (isinstance(actual, bytes) and right):
        return replace(finding, expected=expected)
    alike = max(common_start(actual, value) for value in right)
    excerpt = record.excerpt(record.span(field).start + alike)
    whole = _either(map(quoted, right))
    return replace(finding, actual=quoted(actual), expected=whole, excerpt=excerpt)


def _either(values: Iterable[str]) -> str:
    return " or ".join(dict.fromkeys(values))


def flags_are(record: Record, *flags: int) -> dict[str, list[int]]:
    """`header.misc` of a record about a task, whose CPU mode means nothing to a reader."""
    return {"header.misc": [record.misc & MISC_CPUMODE_MASK | each for each in flags]}


def outside(record: Record, who: Who, field: str, right: range | None, what: str) -> Check:
    """The same for a field that must lie in a range, if that is known."""
    actual = value_of(record, field)
    if actual is None or right is None or actual in right:
        return None
    expected = f"{show(field, right[0])} to {show(field, right[-1])}, which is {what}"
    return wrong_field(record, who, field, show(field, actual), expected)


def wrong_field(
    record: Record, who: Who, field: str, actual: str, expected: str, label: str = ""
) -> Finding:
    place = "weight" if field.startswith("weight.") else field  # its parts share one word
    return who.finding(
        f"{who}: the {record} has {label or field} {actual}; expected {expected}",
        record.name,
        field=field,
        offset=record.offset_of(place),
        expected=expected,
        actual=actual,
        excerpt=record.excerpt(place),
    )


def misplaced(record: Record, who: Who, message: str) -> Finding:
    """A finding about a whole record."""
    return who.finding(message, record.name, offset=record.offset, excerpt=record.excerpt())


def compare_slots(record: Record, who: Who, states: Collection[Sequence[Namespace]]) -> Check:
    slots = [(link["dev"], link["ino"]) for link in record["link_info"][: len(SLOTS)]]
    for index, slot in enumerate(slots):
        if slot not in (right := [state[index] for state in states]):
            finding = wrong_slot(record, who, index, right)
            return replace(finding, cause=next(_swaps(slots, index, states), None))
    return None


def wrong_slot(
    record: Record, who: Who, index: int, right: Collection[Namespace], whence: str = ""
) -> Finding:
    link = record["link_info"][index]
    actual = f"{link['dev']}/{link['ino']:#x}"
    expected = _either(f"{dev}/{ino:#x}" for dev, ino in right)
    field, label = slot_field(index, (link["dev"], link["ino"]), right), f"{SLOTS[index]} namespace"
    finding = wrong_field(record, who, field, actual, expected + whence, label)
    return replace(finding, expected=expected)


def slot_field(index: int, actual: Namespace, right: Iterable[Namespace]) -> str:
    """The wrong half of a slot: the inode, unless only the device is wrong."""
    return f"link_info[{index}].{'dev' if any(ino == actual[1] for _, ino in right) else 'ino'}"


def _swaps(
    slots: Sequence[Namespace], wrong: int, states: Iterable[Sequence[Namespace]]
) -> Iterator[str]:
    for state in states:
        for other, slot in enumerate(slots):
            if slot == state[wrong] and slots[wrong] == state[other]:
                yield f"the {SLOTS[wrong]} and {SLOTS[other]} slots are swapped"


def printed(message: str, lines: Iterable[str], role: str | None = None) -> Finding:
    """A finding whose excerpt is what a program printed."""
    return Finding(
        message, excerpt=tuple(f"| {printable(line[:200])}" for line in lines), role=role
    )


def places(records: Iterable[Record]) -> str:
    *others, last = (str(record.place) for record in records)
    if len(others) > 3:
        return f"{', '.join(others[:3])} and {len(others) - 2} more places"
    return f"{', '.join(others)} and {last}" if others else last


def encoded(names: Iterable[str]) -> list[bytes]:
    return [as_bytes(name) for name in names]
