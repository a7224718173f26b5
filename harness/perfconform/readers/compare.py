"""Pairing the lines that a reader printed with those that a fixture holds."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from perfconform.common.grouping import by
from perfconform.common.text import printable
from perfconform.readers.protocol import AMOUNTS, PROFILE_FIELDS, SUMMARIES, Declaration, Line

NUMBER = re.compile(r"0x[0-9a-fA-F]{1,16}|[0-9]{1,20}")
NOT_UTF8 = re.compile("[\udc80-\udcff]")
NO_PID = 0xFFFFFFFF
SHOWN_LENGTH = 300
SEARCHED = 100
"""So many wrong lines look for their mates, among so many. The others take them in order."""

Key = tuple[int | str | None, ...]


@dataclass(frozen=True)
class Pair:
    """A fixture's line and the reader's line for it. A missing or surplus line has no mate."""

    kind: str
    fields: Sequence[str]
    """Those that the reader declares."""
    number: int
    """Of the expected line, among those of its kind."""
    expected: Line | None
    actual: Line | None
    agreed: bool = False
    """The two are already known to agree."""

    def wrong_fields(self) -> list[str]:
        if self.agreed:
            return []
        return _wrong_fields(self.fields, self.expected or {}, self.actual or {})

    def difference(self) -> tuple[Line, Line]:
        """The expected and the actual wrong fields, each narrowed to its first wrong part."""
        expected, actual = self.expected or {}, self.actual or {}
        parts = [_narrowed(name, expected[name], actual.get(name)) for name in self.wrong_fields()]
        return (
            {path: value for path, value, _ in parts},
            {path: value for path, _, value in parts if value is not None},
        )


def pair_up(declaration: Declaration, expected: list[Line], actual: list[Line]) -> Iterator[Pair]:
    for kind, fields in declaration.fields.items():
        wanted = [line for line in expected if line["kind"] == kind]
        printed = [line for line in actual if line["kind"] == kind]
        if kind in SUMMARIES:
            yield from _summary_pairs(kind, fields, _merged(wanted), _merged(printed))
        elif kind in PROFILE_FIELDS:
            yield from _total_pairs(kind, fields, wanted, printed)
        else:
            yield from _record_pairs(kind, fields, wanted, printed)


def time_of(line: Line) -> int:
    """When a record happened, for sorting. 0 if it does not say, or was synthesized."""
    return int((line if line["kind"] == "SAMPLE" else line.get("sample_id", {})).get("time", 0))


def agrees(expected: Any, actual: Any) -> bool:
    """Whether a reader's value is the expected one, in any spelling that the protocol allows."""
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(
            agrees(value, _unsigned(name, actual.get(name))) for name, value in expected.items()
        )
    if isinstance(expected, list):
        same_length = isinstance(actual, list) and len(actual) == len(expected)
        return same_length and all(map(agrees, expected, actual))
    if isinstance(expected, str):
        return isinstance(actual, str) and NOT_UTF8.sub("\ufffd", actual) == expected
    return bool(_number(actual) == expected)


def shown(line: Line, fields: Sequence[str]) -> str:
    text = printable(json.dumps({k: line[k] for k in fields if k in line}, ensure_ascii=False))
    return text if len(text) <= SHOWN_LENGTH else text[:SHOWN_LENGTH] + "..."


def _wrong_fields(fields: Sequence[str], expected: Line, actual: Line) -> list[str]:
    """A field that the record does not hold is never wrong: many readers fill those in."""
    return [
        name
        for name in fields
        if name in expected and not agrees(expected[name], _unsigned(name, actual.get(name)))
    ]


def _narrowed(path: str, expected: Any, actual: Any) -> tuple[str, Any, Any]:
    if isinstance(expected, dict) and isinstance(actual, dict):
        name = _wrong_fields(list(expected), expected, actual)[0]
        return _narrowed(f"{path}.{name}", expected[name], actual.get(name))
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        index = list(map(agrees, expected, actual)).index(False)
        return _narrowed(f"{path}[{index}]", expected[index], actual[index])
    return path, expected, actual


def _unsigned(name: str, value: Any) -> Any:
    return NO_PID if value == -1 and name.endswith(("pid", "tid")) else value


def _merged(lines: list[Line]) -> Line:
    return {name: value for line in lines for name, value in line.items()}


def _summary_pairs(kind: str, fields: Sequence[str], wanted: Line, printed: Line) -> Iterator[Pair]:
    """A count that is rightly 0 is no pair, since it takes no reading to print one."""
    for name in fields:
        if kind == "counts" and (name in wanted or not agrees(0, printed.get(name, 0))):
            yield Pair(kind, [name], 0, {name: 0} | wanted, {name: 0} | printed)
        elif name in wanted:
            yield Pair(kind, [name], 0, wanted, printed)


def _total_pairs(
    kind: str, fields: Sequence[str], wanted: list[Line], printed: list[Line]
) -> Iterator[Pair]:
    """Both sides are added up, by the declared fields that every sample of the fixture has."""
    held = [name for name in fields if all(name in line for line in wanted)]
    if set(AMOUNTS).isdisjoint(held) or (kind == "by_place" and not wanted):
        return
    texts = {name for line in wanted[:1] for name in held if isinstance(line[name], str)}
    expected, actual = (_totals(lines, held, texts) for lines in (wanted, printed))
    for number, (key, total) in enumerate(expected.items(), 1):
        yield Pair(kind, held, number, total, actual.pop(key, None))
    for surplus in actual.values():
        if any(surplus[name] != 0 for name in AMOUNTS if name in held):
            yield Pair(kind, held, 0, None, surplus)


def _totals(lines: list[Line], fields: list[str], texts: set[str]) -> dict[Key, Line]:
    keys, amounts = [f for f in fields if f not in AMOUNTS], [f for f in fields if f in AMOUNTS]
    totals: dict[Key, Line] = {}
    for line in lines:
        key = _key(line, keys, texts)
        total = totals.setdefault(key, dict(zip(keys, key, strict=True)))
        for name in amounts:
            parts = total.get(name, 0), _number(line.get(name))
            total[name] = sum(parts) if all(isinstance(part, int) for part in parts) else None
    return totals


def _record_pairs(
    kind: str, fields: Sequence[str], wanted: list[Line], printed: list[Line]
) -> Iterator[Pair]:
    """Lines may come in any order. Those that agree pair first, then each with the least wrong.

    Lines with more fields choose first, since fewer can agree with them. Lines that look the same
    to this reader pair in time order, so that they never seem to be out of it.
    """
    spare, unmatched = dict(enumerate(printed)), []
    numbered = sorted(enumerate(wanted, 1), key=lambda n: time_of(n[1]))
    shapes = by(lambda n: tuple(name for name in fields if name in n[1]), numbered)
    for held in sorted(shapes, key=len, reverse=True):
        first = shapes[held][0][1]
        simple = [name for name in held if isinstance(first[name], int | str)]
        nested = [name for name in held if name not in simple]
        texts = {name for name in simple if isinstance(first[name], str)}
        candidates = defaultdict(list)
        for index, line in spare.items():
            candidates[_key(line, simple, texts)].append(index)
        for number, line in shapes[held]:
            alike = candidates[_key(line, simple, texts)]
            for index in alike:
                if not _wrong_fields(nested, line, spare[index]):
                    alike.remove(index)
                    yield Pair(kind, fields, number, line, spare.pop(index), agreed=True)
                    break
            else:
                unmatched.append((number, line))
    yield from _nearest_pairs(kind, fields, sorted(unmatched), deque(spare.values()))


def _nearest_pairs(
    kind: str, fields: Sequence[str], wanted: list[tuple[int, Line]], spare: deque[Line]
) -> Iterator[Pair]:
    for count, (number, line) in enumerate(wanted):
        nearby = list(islice(spare, SEARCHED if count < SEARCHED else 1))
        nearest = min(
            nearby, key=lambda other: len(_wrong_fields(fields, line, other)), default=None
        )
        if nearest is not None:
            spare.remove(nearest)
        yield Pair(kind, fields, number, line, nearest)
    for surplus in spare:
        yield Pair(kind, fields, 0, None, surplus)


def _key(line: Line, names: Sequence[str], texts: set[str]) -> Key:
    """Numbers and texts, each in one spelling. Two lines agree in them if their keys are equal."""
    key = []
    for name in names:
        value = line.get(name)
        if name in texts:
            key.append(NOT_UTF8.sub("\ufffd", value) if isinstance(value, str) else None)
        else:
            key.append(_number(_unsigned(name, value)))
    return tuple(key)


def _number(value: Any) -> Any:
    """None for anything that does not spell one."""
    if isinstance(value, str) and NUMBER.fullmatch(value):
        return int(value, 16 if value.startswith("0x") else 10)
    return value if isinstance(value, int) else None
