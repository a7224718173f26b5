"""Pairing the lines that a reader printed with those that a fixture holds."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from perfconform.common.text import printable
from perfconform.readers.protocol import SUMMARIES, Declaration, Line

NUMBER = re.compile(r"0x[0-9a-fA-F]{1,16}|[0-9]{1,20}")
NOT_UTF8 = re.compile("[\udc80-\udcff]")
NO_PID = 0xFFFFFFFF
SHOWN_LENGTH = 300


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

    def wrong_fields(self) -> list[str]:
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
    if isinstance(actual, str) and NUMBER.fullmatch(actual):
        actual = int(actual, 16 if actual.startswith("0x") else 10)
    return isinstance(actual, int) and actual == expected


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
    for name in fields:
        if kind == "counts" and (name in wanted or name in printed):
            yield Pair(kind, [name], 0, {name: 0} | wanted, {name: 0} | printed)
        elif name in wanted:
            yield Pair(kind, [name], 0, wanted, printed)


def _record_pairs(
    kind: str, fields: Sequence[str], wanted: list[Line], printed: list[Line]
) -> Iterator[Pair]:
    """Lines may come in any order. Those that agree pair first, then each with the least wrong.

    Lines with more fields choose first, since fewer can agree with them. Lines that look the same
    to this reader pair in time order, so that they never seem to be out of it.
    """
    numbered = sorted(
        enumerate(wanted, 1), key=lambda n: (-len(n[1].keys() & fields), time_of(n[1]))
    )
    spare, unmatched = list(printed), []
    for number, line in numbered:
        declared = {name: line[name] for name in fields if name in line}
        index = next((i for i, other in enumerate(spare) if agrees(declared, other)), None)
        if index is None:
            unmatched.append((number, line))
        else:
            yield Pair(kind, fields, number, line, spare.pop(index))
    for number, line in sorted(unmatched):
        distances = [len(_wrong_fields(fields, line, other)) for other in spare[: len(wanted)]]
        nearest = spare.pop(distances.index(min(distances))) if spare else None
        yield Pair(kind, fields, number, line, nearest)
    for surplus in spare:
        yield Pair(kind, fields, 0, None, surplus)
