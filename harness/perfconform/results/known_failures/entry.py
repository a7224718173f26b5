"""One known failure, and what a list of them makes of a result."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from perfconform.common.versions import Release, dotted, series
from perfconform.results.result import NOTHING_EXAMINED, Outcome, Result
from perfconform.results.rule import Finding
from perfconform.results.selection import Selection

ANY = "*"


def is_judged(result: Result) -> bool:
    """Whether it says the same of the implementation in every run, as a loss does not."""
    return result.outcome in (Outcome.PASS, Outcome.FAIL) or result.reason == NOTHING_EXAMINED


def complaints(result: Result) -> list[str]:
    """What an entry's message is matched against: each finding's, or why it is inconclusive."""
    if result.outcome is Outcome.INCONCLUSIVE:
        return [result.reason]
    return [*(finding.message for finding in result.findings), *result.unlisted]


@dataclass(frozen=True)
class Sign:
    """How `explore` tells a fault in scenarios that its entry does not name."""

    message: re.Pattern[str]
    rules: tuple[str, ...] = ()
    """If they are not the entry's. ANY stands for all."""
    given: tuple[str, ...] = ()
    """The flags, verbs and names that a scenario must have."""


@dataclass(frozen=True)
class KnownFailure:
    implementation: str
    cases: Selection
    rules: tuple[str, ...]
    message: re.Pattern[str] | None
    reason: str
    comments: tuple[str, ...] = field(default=(), compare=False)
    """Those in and above it in its file, kept for when the file is written again."""
    cause: str = ""
    """Where in the implementation's source the fault lies, for its maintainers."""
    tried_versions: tuple[Release, ...] = ()
    """The series for which its range is known to be right, oldest first."""
    elsewhere: tuple[Sign, ...] = ()
    intermittent: bool = False
    """Whether it is a race, so that a run without it proves no fix."""

    def is_about(self, result: Result) -> bool:
        return (
            result.rule in self.rules
            and result.implementation == self.implementation
            and any(case in self.cases for case in self._stand_ins(result))
        )

    def is_certain_of(self, result: Result) -> bool:
        return not self.intermittent and all(c in self.cases for c in self._stand_ins(result))

    def _stand_ins(self, result: Result) -> list[Result]:
        """A version between two that were tried may have the faults of either, or its own."""
        own = series(result.version)
        for before, after in pairwise(self.tried_versions):
            if own and before < own < after:
                return [result, *(replace(result, version=dotted(v)) for v in (before, after))]
        return [result]

    def explains(self, message: str) -> bool:
        return self.message is None or self.message.search(message) is not None

    def shows_in(self, result: Result) -> bool:
        return any(map(self.explains, complaints(result)))


def apply(known: Sequence[KnownFailure], result: Result) -> Result:
    """A failure is known if every finding is explained, and every entry still explains one."""
    entries = [entry for entry in known if entry.is_about(result)]
    if entries and result.outcome is Outcome.INCONCLUSIVE:
        entries = [e for e in entries if e.shows_in(result) and (e.message or is_judged(result))]
    elif not is_judged(result):
        return result
    if not entries:
        return result
    if new := [m for m in complaints(result) if not any(entry.explains(m) for entry in entries)]:
        return _showing(result, new[0])
    entries = [entry for entry in entries if entry.is_certain_of(result) or entry.shows_in(result)]
    if not entries:
        return result
    if stale := [entry for entry in entries if not entry.shows_in(result)]:
        return replace(result, outcome=Outcome.UNEXPECTED_PASS, reason=_reasons(stale))
    return replace(result, outcome=Outcome.KNOWN_FAILURE, reason=_reasons(entries))


def _showing(result: Result, message: str) -> Result:
    """With the finding that no entry explains, even if there are too many to list them all."""
    if any(finding.message == message for finding in result.findings):
        return result
    *others, last = result.findings
    last = replace(last, repeats=max(0, last.repeats - 1))
    return replace(result, findings=(Finding(message), *others, last))


def _reasons(entries: Iterable[KnownFailure]) -> str:
    return " ".join(dict.fromkeys(" ".join(entry.reason.split()) for entry in entries))
