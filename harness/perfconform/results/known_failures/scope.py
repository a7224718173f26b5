"""The loosest selection that tells failing cases from passing ones.

An entry should outlive a point release and a new build, so it names a kernel or a version only
where the outcome depends on it, and then with as few numbers as will do.
"""

import glob
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from perfconform.common.versions import Release, release
from perfconform.results.result import Case
from perfconform.results.selection import Selection, VersionRange


@dataclass(frozen=True)
class _Axis:
    of_case: str
    of_selection: str
    numbers: int

    def points(self, cases: Sequence[Case]) -> set[Release]:
        return {release(getattr(case, self.of_case))[: self.numbers] for case in cases}

    def separates(self, some: Sequence[Case], others: Sequence[Case]) -> bool:
        own, other = self.points(some), self.points(others)
        return () not in own and not any(_overlap(one, two) for one in own for two in other)

    def restrict(self, cases: Selection, ranges: Sequence[VersionRange]) -> Selection:
        change: dict[str, Any] = {self.of_selection: tuple(ranges)}
        return replace(cases, **change)


_KERNEL = [_Axis("kernel", "kernels", numbers) for numbers in (2, 3)]
_VERSION = [_Axis("version", "versions", numbers) for numbers in (2, 3)]


def covering(failing: Sequence[Case], passing: Sequence[Case]) -> list[Selection]:
    if not passing:
        return [Selection()]
    for axis in (_KERNEL[0], _VERSION[0], _KERNEL[1], _VERSION[1]):
        if axis.separates(failing, passing):
            stretches = _stretches(axis.points(failing), axis.points(passing))
            return [axis.restrict(Selection(), list(stretches))]
    own, others = ({case.architecture for case in cases} for cases in (failing, passing))
    if own.isdisjoint(others) and "" not in own | others:
        return [Selection(architectures=tuple(sorted(own)))]
    return list(dict.fromkeys(_pinned(case, passing) for case in failing))


def without(cases: Selection, fixed: Sequence[Case], failing: Sequence[Case]) -> Selection | None:
    """`cases` less the kernels or versions that are fixed. None if that leaves nothing."""
    for axis in _VERSION + _KERNEL if cases.versions else _KERNEL + _VERSION:
        if axis.separates(fixed, failing):
            ranges = getattr(cases, axis.of_selection) or [VersionRange(())]
            left = [rest for each in ranges if (rest := _excluding(each, axis.points(fixed)))]
            return axis.restrict(cases, left) if left else None
    return None


def _stretches(failing: set[Release], passing: set[Release]) -> Iterator[VersionRange]:
    """A range for each run of failing neighbours. It is open where nothing passes beyond it."""
    points = sorted(failing | passing)
    for fails, run in groupby(points, key=failing.__contains__):
        if fails:
            stretch = list(run)
            first, last = stretch[0], stretch[-1]
            lower = [(">=", first)] if first != points[0] else []
            upper = [("<=", last)] if last != points[-1] else []
            alone = lower and upper and first == last
            yield _exactly(first) if alone else VersionRange((*lower, *upper))


def _pinned(case: Case, passing: Sequence[Case]) -> Selection:
    """The case's own series, point release if need be, and target if need be."""
    for numbers, targets in ((2, ()), (3, ()), (2, (case.target,)), (3, (case.target,))):
        version, kernel = (release(text)[:numbers] for text in (case.version, case.kernel))
        cases = Selection(
            versions=(_exactly(version),) if version and _differs(case, passing) else (),
            kernels=(_exactly(kernel),) if kernel else (),
            targets=tuple(map(glob.escape, targets)),
        )
        if not any(other in cases for other in passing):
            break
    return cases


def _differs(case: Case, others: Sequence[Case]) -> bool:
    return any(other.version not in ("", case.version) for other in others)


def _exactly(point: Release) -> VersionRange:
    return VersionRange((("", point),))


def _overlap(one: Release, other: Release) -> bool:
    """6.1 overlaps 6.1.7, and so does the empty release of a tool that has no version."""
    return one[: len(other)] == other[: len(one)]


def _excluding(bounds: VersionRange, points: Collection[Release]) -> VersionRange | None:
    exact = [bound for sign, bound in bounds.clauses if sign in ("", "==")]
    if any(bound[: len(point)] == point for bound in exact for point in points):
        return None
    inside = [point for point in sorted(points) if all(_overlap(point, b) for b in exact)]
    return VersionRange((*bounds.clauses, *(("!=", point) for point in inside)))
