"""One run of a generated scenario, and what went wrong in it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from perfconform.recorders.explore.draft import Draft
from perfconform.recorders.runner.plan import PlannedCase
from perfconform.results.faults import faults_of
from perfconform.results.result import Outcome, Result
from perfconform.results.rule import Finding, Level


class Symptom(NamedTuple):
    """What stays the same of a failure from one scenario to another."""

    rule: str
    outcome: Outcome
    detail: str


class Sighting(NamedTuple):
    result: Result
    message: str
    role: str | None


@dataclass(frozen=True)
class Attempt:
    draft: Draft
    planned: PlannedCase
    results: list[Result]
    """With known failures applied."""

    @cached_property
    def symptoms(self) -> dict[Symptom, Sighting]:
        """Those of the strictest rules come first."""
        symptoms: dict[Symptom, Sighting] = {}
        for result in sorted(self.results, key=lambda result: list(Level).index(result.level)):
            for detail, sighting in _sightings(result):
                symptoms.setdefault(Symptom(result.rule, result.outcome, detail), sighting)
        return symptoms

    def kin(self, symptom: Symptom) -> set[Symptom]:
        """Itself, and those that a report would give as the same fault."""
        groups = (
            {Symptom(s.result.rule, Outcome.FAIL, _detail(s.finding)) for s in fault.sightings}
            for fault in faults_of(self.results)
        )
        return {symptom}.union(*(group for group in groups if symptom in group))

    def has(self, outcome: Outcome) -> bool:
        return any(result.outcome is outcome for result in self.results)


def _sightings(result: Result) -> Iterator[tuple[str, Sighting]]:
    if result.outcome is Outcome.ERROR:
        cause = result.reason.strip().splitlines()[-1].rpartition(": ")[2]
        yield re.sub(r"\b[a-z]\d?\b|stage|workload|\d+", "", cause), Sighting(result, cause, None)
    for finding in result.findings if result.outcome is Outcome.FAIL else ():
        yield _detail(finding), Sighting(result, finding.message, finding.role)


def _detail(finding: Finding) -> str:
    field = re.sub(r"\[\d+\]", "", finding.field or "")
    return f"{finding.record or ''} {field}"
