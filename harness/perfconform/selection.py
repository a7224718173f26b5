"""Which cases an entry of a list is about: by version range, kernel and scenario."""

import operator
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from perfconform.results import Case
from perfconform.text import quoted
from perfconform.yamlfile import Fields, Value

KEYS = ("versions", "kernel", "scenario")

_COMPARISONS = {
    "": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
_CLAUSE = re.compile(r"([<>=!]=|[<>]|)\s*(\d+(?:\.\d+)*)(?:[\s,]+|$)")


def release(version: str) -> tuple[int, ...]:
    """The numbers that a version starts with: (6, 12, 57) for `6.12.57+deb13-amd64`."""
    numbers = re.search(r"\d+(\.\d+)*", version)
    return tuple(map(int, numbers[0].split("."))) if numbers else ()


@dataclass(frozen=True)
class VersionRange:
    """Clauses such as `>=5.10 <6.17`. Each compares as many numbers as it gives."""

    clauses: tuple[tuple[str, tuple[int, ...]], ...]

    @classmethod
    def read(cls, value: Value) -> "VersionRange":
        text = value.text()
        if not text or _CLAUSE.sub("", text):
            value.fail(
                f'{value.key} takes "6.1" or a range like ">=5.10 <6.17", not {quoted(text)}'
            )
        return cls(tuple((sign, release(bound)) for sign, bound in _CLAUSE.findall(text)))

    def __contains__(self, version: str) -> bool:
        numbers = release(version)
        return bool(numbers) and all(
            _COMPARISONS[sign]((numbers + (0,) * len(bound))[: len(bound)], bound)
            for sign, bound in self.clauses
        )


@dataclass(frozen=True)
class Selection:
    """A case is selected if it matches one item of each list that is not empty."""

    versions: tuple[VersionRange, ...]
    kernels: tuple[VersionRange, ...]
    scenarios: tuple[str, ...]

    @classmethod
    def read(cls, fields: Fields) -> "Selection":
        return cls(
            tuple(map(VersionRange.read, fields.each("versions"))),
            tuple(map(VersionRange.read, fields.each("kernel"))),
            tuple(value.text() for value in fields.each("scenario")),
        )

    def __contains__(self, case: Case) -> bool:
        return all(
            not matches or any(matches)
            for matches in (
                [case.version in versions for versions in self.versions],
                [case.kernel in kernels for kernels in self.kernels],
                [fnmatchcase(case.scenario, glob) for glob in self.scenarios],
            )
        )
