"""What broke and what was fixed between two runs.

Known failures play no part: a rule is broken or it is not, whatever a list expected.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from perfconform.common.errors import Status
from perfconform.common.grouping import by
from perfconform.common.versions import series
from perfconform.results.reports.digest import subject
from perfconform.results.result import UNDECIDED, Case, Outcome, Result
from perfconform.results.rule import Level

Likeness = Callable[[Case], Hashable]

_LIKENESSES: Sequence[Likeness] = (
    lambda case: (case.target, case.kernel, case.version),
    lambda case: (case.target, case.version),
    lambda case: case.target,
    lambda case: (series(case.kernel), case.version),
    lambda case: series(case.kernel),
    lambda case: case.version,
    lambda case: None,
)
"""Ways for two runs of one implementation to be alike, the closest first."""

_BUILT_IN = {"perf", "refperf"}


class Kind(StrEnum):
    BROKE = "broke"
    FIXED = "fixed"
    STILL_FAILING = "still-failing"
    NEWLY_JUDGED = "newly-judged"
    """It fails, and the old run does not say whether it did before."""
    NO_LONGER_JUDGED = "no-longer-judged"


@dataclass(frozen=True)
class Change:
    kind: Kind
    old: Result | None
    new: Result | None

    @property
    def telling(self) -> Result:
        """The result that says most about it."""
        result = self.old if self.kind is Kind.FIXED else self.new or self.old
        assert result is not None
        return result


@dataclass(frozen=True)
class Pair:
    """One implementation on one kernel in each run."""

    old: Case
    new: Case
    compared: int
    changes: list[Change]


@dataclass(frozen=True)
class Comparison:
    pairs: list[Pair]
    only_old: list[Case]
    only_new: list[Case]

    def of_kind(self, kind: Kind) -> list[Change]:
        return [change for pair in self.pairs for change in pair.changes if change.kind is kind]

    @property
    def status(self) -> Status:
        if self.of_kind(Kind.BROKE):
            return Status.DOES_NOT_CONFORM
        lost = (change.new for change in self.of_kind(Kind.NO_LONGER_JUDGED))
        if any(result and result.outcome in UNDECIDED for result in lost):
            return Status.UNDECIDED
        return Status.CONFORMS if any(pair.compared for pair in self.pairs) else Status.UNDECIDED


def compare(old: Sequence[Result], new: Sequence[Result]) -> Comparison:
    olds, news = ({own[0]: own for own in by(subject, run).values()} for run in (old, new))
    renamed = _renamed({r.implementation for r in old}, {r.implementation for r in new})
    pairs = []
    for likeness in _LIKENESSES:
        before, after = _alike(olds, likeness, renamed), _alike(news, likeness, {})
        for key, alike in after.items():
            if len(alike) == len(before.get(key, ())) == 1:
                pairs.append(_pair(olds.pop(before[key][0]), news.pop(alike[0])))
    return Comparison(pairs, list(olds), list(news))


def _alike(
    results: Iterable[Result], likeness: Likeness, renamed: dict[str, str]
) -> dict[tuple[str, Hashable], list[Result]]:
    return by(lambda r: (renamed.get(r.implementation, r.implementation), likeness(r)), results)


def _renamed(old: set[str], new: set[str]) -> dict[str, str]:
    """Two builds often differ in name. Leaving perf out of a run does not rename it, though."""
    gone, come = old - new, new - old
    if len(gone) == len(come) == 1 and (len(old) == 1 or not (gone | come) & _BUILT_IN):
        return {gone.pop(): come.pop()}
    return {}


def _pair(old: Sequence[Result], new: Sequence[Result]) -> Pair:
    olds, news = (by(lambda result: result.scenario, run) for run in (old, new))
    compared = 0
    changes: list[Change] = []
    for scenario, results in news.items():
        before = {result.rule: result for result in olds.get(scenario, ())}
        after = {result.rule: result for result in results}
        compared += sum(_is_judged(before.get(rule)) and _is_judged(r) for rule, r in after.items())
        changes += _changes(before, after)
    return Pair(old[0], new[0], compared, changes)


def _changes(before: dict[str, Result], after: dict[str, Result]) -> Iterator[Change]:
    """In one scenario, where a rule that had nothing to examine has no result.

    A failure that appears from nowhere is a regression, unless a fix uncovered it. One that
    vanishes is a fix, unless a regression hides it.
    """
    shared = [(before[rule], after[rule]) for rule in before if rule in after]
    uncovered = any(_fails(old) and _passes(new) for old, new in shared)
    hidden = any(_passes(old) and _fails(new) for old, new in shared)
    ran_before, ran_after = (any(map(_is_judged, run.values())) for run in (before, after))
    for rule, either in (before | after).items():
        old, new = before.get(rule), after.get(rule)
        # A comparison with perf is also absent when perf is.
        absence_tells = ran_before and ran_after and either.level is not Level.SAME_AS_PERF
        if _fails(new):
            if _fails(old):
                yield Change(Kind.STILL_FAILING, old, new)
            elif _passes(old) or (old is None and absence_tells and not uncovered):
                yield Change(Kind.BROKE, old, new)
            else:
                yield Change(Kind.NEWLY_JUDGED, old, new)
        elif _fails(old) and (_passes(new) or (new is None and absence_tells and not hidden)):
            yield Change(Kind.FIXED, old, new)
        elif not _passes(new) and (_fails(old) or (new and (_passes(old) if old else ran_before))):
            yield Change(Kind.NO_LONGER_JUDGED, old, new)


def _fails(result: Result | None) -> bool:
    """An unexpected pass has findings when only one of two known failures was fixed."""
    return result is not None and (
        result.outcome in (Outcome.FAIL, Outcome.KNOWN_FAILURE) or bool(result.findings)
    )


def _passes(result: Result | None) -> bool:
    return (
        result is not None
        and result.outcome in (Outcome.PASS, Outcome.UNEXPECTED_PASS)
        and not result.findings
    )


def _is_judged(result: Result | None) -> bool:
    return _passes(result) or _fails(result)
