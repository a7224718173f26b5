"""Results: one rule's outcome for one implementation in one scenario, and `results.json`."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from perfconform.common import atomic
from perfconform.common.errors import Status, UsageError
from perfconform.common.stored import read_json
from perfconform.results.rule import Finding, Level, Rule
from perfconform.results.verdict import Verdict

FORMAT = 1
RESULTS = "results.json"
NOTHING_EXAMINED = "the rule found nothing to examine"

HOST_TARGETS = ("local", "docker")
"""The targets that use the kernel of the user's own machine."""


class Outcome(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    KNOWN_FAILURE = "known-failure"
    UNEXPECTED_PASS = "unexpected-pass"
    SKIP = "skip"
    INCONCLUSIVE = "inconclusive"
    ERROR = "error"


FAILING = (Outcome.FAIL, Outcome.UNEXPECTED_PASS)
UNDECIDED = (Outcome.ERROR, Outcome.INCONCLUSIVE)


@dataclass(frozen=True, kw_only=True)
class Case:
    """One implementation in one scenario on one target."""

    target: str
    """`local`, `docker`, or the kernel as `--kernel` names it."""
    kernel: str
    """The release that the target itself reported. Empty where no kernel took part."""
    architecture: str = ""
    """What `uname -m` said there. Empty likewise."""
    implementation: str
    """`refperf`, `perf` for every build of perf, or the name of a user's tool."""
    version: str = ""
    scenario: str
    rerun: str = ""
    """A shell command that runs this case again."""
    bundle: str = ""
    """The evidence, relative to the folder of `results.json`."""
    lacks: tuple[str, ...] = ()
    """What it was skipped for want of, or recorded without: `--namespaces`, `a VM`."""
    unfinished_run: bool = False
    """Whether it is of a run that broke off, so that other cases are missing."""

    @property
    def on_host(self) -> bool:
        """Whether its findings may quote names, paths and addresses of the user's machine."""
        return bool(self.kernel) and self.target in HOST_TARGETS

    def judged(self, verdict: Verdict) -> "Result":
        """The result of a verdict, before known failures apply. Nothing examined is no pass."""
        reason = " ".join(verdict.reasons)
        if verdict.findings:
            return self._result(verdict, Outcome.FAIL, "")
        if verdict.examined or reason:
            return self._result(verdict, Outcome.PASS if verdict.examined else Outcome.SKIP, reason)
        return self._result(verdict, Outcome.INCONCLUSIVE, NOTHING_EXAMINED)

    def unjudged(self, rule: Rule[Any], outcome: Outcome, reason: str) -> "Result":
        """A `skip`, `inconclusive` or `error` result."""
        return self._result(Verdict(rule, 0), outcome, reason)

    def _result(self, verdict: Verdict, outcome: Outcome, reason: str) -> "Result":
        return Result(
            **{field.name: getattr(self, field.name) for field in fields(Case)},
            rule=verdict.rule.id,
            level=verdict.rule.level,
            outcome=outcome,
            examined=verdict.examined,
            findings=verdict.findings,
            reason=reason,
            notes=verdict.notes,
            unlisted=verdict.unlisted,
        )


@dataclass(frozen=True, kw_only=True)
class Result(Case):
    rule: str
    level: Level
    outcome: Outcome
    examined: int
    findings: tuple[Finding, ...] = ()
    reason: str = ""
    """Why it is a known failure, a skip, inconclusive or an error."""
    notes: tuple[str, ...] = ()
    """Lines that explain a result without being a fault, such as the census accounting."""
    advisory: bool = False
    """Whether its rule is milder than `--level`, so that it has no bearing on the exit status."""
    unlisted: tuple[str, ...] = ()
    """The messages that the last finding stands for, until known failures have been applied."""

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"findings": [vars(finding).copy() for finding in self.findings]}


@dataclass(frozen=True)
class _ResultsFile:
    format: Literal[1]
    results: list[Result]


def at_level(level: Level, result: Result) -> Result:
    """An error is of the whole case, whichever rule it is filed under, so it always counts."""
    is_advisory = result.level.is_milder_than(level) and result.outcome is not Outcome.ERROR
    return replace(result, advisory=True) if is_advisory else result


def status_of(results: Iterable[Result]) -> Status:
    outcomes = {result.outcome for result in results if not result.advisory}
    if outcomes.intersection(FAILING):
        return Status.DOES_NOT_CONFORM
    if outcomes.intersection(UNDECIDED) or outcomes <= {Outcome.SKIP}:
        return Status.UNDECIDED
    return Status.CONFORMS


def is_partial(results: Sequence[Result]) -> bool:
    """Whether they are of a run that broke off. One that finishes has at least one result."""
    return not results or any(result.unfinished_run for result in results)


def write_results(path: Path, results: Sequence[Result]) -> None:
    atomic.write_text(path, results_text(results))


def results_text(results: Sequence[Result], faults: Iterable[dict[str, Any]] = ()) -> str:
    """One fault or result a line, for grep and diff."""
    lists = {"faults": faults, "results": map(_stored, results)}
    lines = {name: ",\n".join(map(json.dumps, items)) for name, items in lists.items()}
    members = ", ".join(f'"{name}": [\n{text}\n]' for name, text in lines.items())
    partial = '"partial": true, ' if is_partial(results) else ""
    return f'{{"format": {FORMAT}, {partial}{members}}}\n'


def _stored(result: Result) -> dict[str, Any]:
    return {key: value for key, value in result.to_json().items() if key != "unlisted"}


def read_results(path: Path) -> list[Result]:
    try:
        return read_json(path, _ResultsFile, FORMAT).results
    except ValueError as error:
        raise UsageError(f"{path} is not a results file: it {error}") from None
