"""Comparing two outlines."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

from perfconform.files.diff.outline import Facts, Outline


@dataclass(frozen=True)
class Difference:
    part: str
    """`header`, `attributes`, `features`, `records` or `damage`."""
    subject: str
    detail: str
    a: str | int | None
    b: str | int | None
    """None where a file has no such thing."""


def differences(a: Outline, b: Outline) -> list[Difference]:
    found: list[Difference] = []
    for part in (field.name for field in fields(Outline)):
        ours, theirs = getattr(a, part), getattr(b, part)
        for subject in ours | theirs:
            found += _compare(part, subject, ours.get(subject, {}), theirs.get(subject, {}))
    return found


def _compare(part: str, subject: str, a: Facts, b: Facts) -> Iterator[Difference]:
    if not a or not b:
        details = [""]
    elif subject == "BUILD_ID":
        # Which files get a build id depends on where the samples fell.
        details = [detail for detail in a if detail in b]
    else:
        details = list(a | b)
    for detail in details:
        values = a.get(detail), b.get(detail)
        if any(isinstance(value, int) for value in values) and part == "records":
            values = values[0] or 0, values[1] or 0
        if values[0] != values[1]:
            yield Difference(part, subject, detail, *values)
