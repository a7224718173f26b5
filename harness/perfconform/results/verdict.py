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
MAX_UNLISTED = 100_000
"""How many messages of the rest are kept, for known failures to be matched against."""
MAX_EXPLAINED = 10_000
"""The same for flaws, which take time to explain."""
NOT_KEPT = "there are more findings than can be matched against a known failure's message"


@dataclass(frozen=True)
class Verdict:
    rule: Rule[Any]
    examined: int
    findings: tuple[Finding, ...] = ()
    reasons: tuple[str, ...] = ()
    """Why things were excused or, if none was examined, why the rule was skipped."""
    notes: tuple[str, ...] = ()
    unlisted: tuple[str, ...] = ()
    """The messages of the findings that others stand for."""


class Tally:
    def __init__(self, rule: Rule[Any]) -> None:
        self._rule = rule
        self._examined = 0
        self._findings: dict[Hashable, Finding] = {}
        self._occurrences = Counter[Hashable]()
        self._reasons: dict[str, None] = {}
        self._notes: list[str] = []
        self._unlisted: dict[Hashable, str] = {}
        self._shown_variants: dict[Hashable, Hashable] = {}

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
        reasons, notes = tuple(self._reasons), tuple(self._notes)
        return Verdict(self._rule, examined, findings, reasons, notes, (*self._unlisted.values(),))

    def _add(self, key: Hashable, wrong: Finding | Flaw, times: int) -> None:
        variant = wrong.variant if isinstance(wrong, Flaw) else None
        if key not in self._findings and len(self._findings) < MAX_FINDINGS:
            self._findings[key] = wrong.explain() if isinstance(wrong, Flaw) else wrong
            self._shown_variants[key] = variant
        elif key not in self._findings or variant != self._shown_variants[key]:
            self._keep_message((key, variant), wrong)
            key = key if key in self._findings else next(reversed(self._findings))
        self._occurrences[key] += times

    def _keep_message(self, key: Hashable, wrong: Finding | Flaw) -> None:
        if key in self._unlisted:
            return
        if len(self._unlisted) >= (MAX_EXPLAINED if isinstance(wrong, Flaw) else MAX_UNLISTED):
            self._unlisted[NOT_KEPT] = NOT_KEPT
        else:
            self._unlisted[key] = (wrong.explain() if isinstance(wrong, Flaw) else wrong).message


def verdict_of(rule: Rule[Subject], subject: Subject) -> Verdict:
    tally = Tally(rule)
    tally.take(rule.check(subject))
    return tally.verdict()
