"""Which cases an entry is about: by version, kernel, architecture, target and scenario."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from perfconform.common.text import quoted
from perfconform.common.versions import Release, dotted, release
from perfconform.common.yamlfile import Fields, Value
from perfconform.results.result import Case

KEYS = ("versions", "kernel", "architecture", "target", "scenario")

_UNAME_FOR = {"amd64": "x86_64", "x86-64": "x86_64", "arm64": "aarch64", "arm64-16k": "aarch64"}
_COMPARISONS = {
    "": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
_CLAUSE = re.compile(r"([<>=!]=|[<>]|)\s*(\d{1,18}(?:\.\d{1,18})*)(?:\.[x*])?(?:[\s,]+|$)")


@dataclass(frozen=True)
class VersionRange:
    """Clauses such as `>=5.10 <6.17`. Each compares as many numbers as it gives."""

    clauses: tuple[tuple[str, Release], ...]

    @classmethod
    def read(cls, value: Value) -> "VersionRange":
        text = value.text().strip()
        if not text or _CLAUSE.sub("", text):
            value.fail(
                f'{value.key} takes "6.1" or a range like ">=5.10 <6.17", not {quoted(text)}'
            )
        return cls(tuple((sign, release(bound)) for sign, bound in _CLAUSE.findall(text)))

    def __str__(self) -> str:
        return " ".join(sign + dotted(bound) for sign, bound in self.clauses)

    def __contains__(self, version: str) -> bool:
        numbers = release(version)
        return bool(numbers) and all(
            _COMPARISONS[sign]((numbers + (0,) * len(bound))[: len(bound)], bound)
            for sign, bound in self.clauses
        )


@dataclass(frozen=True)
class Selection:
    """A case is selected if it matches one item of each list that is not empty."""

    versions: tuple[VersionRange, ...] = ()
    kernels: tuple[VersionRange, ...] = ()
    targets: tuple[str, ...] = ()
    scenarios: tuple[str, ...] = ()
    architectures: tuple[str, ...] = ()

    @classmethod
    def read(cls, fields: Fields) -> "Selection":
        for key in KEYS:
            if key in fields and not fields[key].each():
                fields[key].fail(f"{key} has no value; leave it out to mean every one")
        return cls(
            tuple(map(VersionRange.read, fields.each("versions"))),
            tuple(map(VersionRange.read, fields.each("kernel"))),
            tuple(value.text() for value in fields.each("target")),
            tuple(value.text() for value in fields.each("scenario")),
            tuple(map(_architecture, fields.each("architecture"))),
        )

    def __contains__(self, case: Case) -> bool:
        return (
            _matches(case.scenario, self.scenarios)
            and _matches(case.target, self.targets)
            and _matches(case.architecture, self.architectures)
            and is_within(case.version, self.versions)
            and is_within(case.kernel, self.kernels)
        )


def _architecture(value: Value) -> str:
    if meant := _UNAME_FOR.get(name := value.text()):
        value.fail(f"architecture takes what `uname -m` says: {meant}, not {name}")
    return name


def is_within(version: str, ranges: Sequence[VersionRange]) -> bool:
    return not ranges or any(version in each for each in ranges)


def _matches(name: str, globs: Sequence[str]) -> bool:
    return not globs or any(fnmatchcase(name, glob) for glob in globs)
