"""Applying a rule: counting what it examined, and folding its findings, in bounded memory."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from perfconform.results.rule import (
    Bulk,
    Check,
    Excused,
    Finding,
    Flaw,
    Note,
    Rule,
    Skipped,
    Subject,
)

MAX_FINDINGS = 20
"""How many findings of one rule are kept. The last one kept counts the rest."""


@dataclass(frozen=True)
class Verdict:
    rule: Rule[Any]
    examined: int
    findings: tuple[Finding, ...] = ()
    reasons: tuple[str, ...] = ()
    """Why things were excused or, if none was examined, why the rule was skipped."""
    notes: tuple[str, ...] = ()


class Tally:
    def __init__(self, rule: Rule[Any]) -> None:
        self._rule = rule
        self._examined = 0
        self._findings: dict[Hashable, Finding] = {}
        self._occurrences = Counter[Hashable]()
        self._reasons: dict[str, None] = {}
        self._notes: list[str] = []

    def take(self, checks: Iterable[Check]) -> None:
        for check in checks:
            self._examined += not isinstance(check, Bulk | Skipped | Note)
            match check:
                case Finding():
                    self._add(check.message, check, 1 + check.repeats)
                case Flaw():
                    self._add(check.key, check, check.times)
                case Bulk():
                    self._examined += check.examined
                    for flaw in check.flaws:
                        self._add(flaw.key, flaw, flaw.times)
                case Excused() | Skipped():
                    self._reasons[check.reason] = None
                case Note():
                    self._notes.append(check.line)

    def verdict(self) -> Verdict:
        findings = tuple(
            replace(finding, repeats=self._occurrences[key] - 1)
            for key, finding in self._findings.items()
        )
        examined = max(self._examined, self._occurrences.total())
        return Verdict(self._rule, examined, findings, tuple(self._reasons), tuple(self._notes))

    def _add(self, key: Hashable, wrong: Finding | Flaw, times: int) -> None:
        if key not in self._findings:
            if len(self._findings) < MAX_FINDINGS:
                self._findings[key] = wrong.explain() if isinstance(wrong, Flaw) else wrong
            else:
                key = next(reversed(self._findings))
        self._occurrences[key] += times


def verdict_of(rule: Rule[Subject], subject: Subject) -> Verdict:
    tally = Tally(rule)
    tally.take(rule.check(subject))
    return tally.verdict()
