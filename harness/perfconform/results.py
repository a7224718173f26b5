"""Results: one rule's outcome for one implementation in one scenario, and `results.json`."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import Any

from perfconform.errors import Status, UsageError
from perfconform.rule import Finding, Level, Rule, Verdict

FORMAT = 1


class Outcome(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    KNOWN_FAILURE = "known-failure"
    UNEXPECTED_PASS = "unexpected-pass"
    SKIP = "skip"
    INCONCLUSIVE = "inconclusive"
    ERROR = "error"


@dataclass(frozen=True, kw_only=True)
class Case:
    """One implementation in one scenario on one target."""

    target: str
    """`local`, `docker`, or the kernel as `--kernel` names it."""
    kernel: str
    """The release that the target itself reported. Empty where no kernel took part."""
    implementation: str
    """`refperf`, `perf` for every build of perf, or the name of a user's tool."""
    version: str = ""
    scenario: str
    rerun: str = ""
    """A shell command that runs this case again."""
    bundle: str = ""
    """The evidence, relative to the folder of `results.json`."""

    def judged(self, verdict: Verdict) -> "Result":
        """The result of a verdict, before known failures apply. Nothing examined is no pass."""
        if verdict.findings:
            outcome, reason = Outcome.FAIL, ""
        elif verdict.examined:
            outcome, reason = Outcome.PASS, ""
        else:
            outcome, reason = Outcome.INCONCLUSIVE, "the rule found nothing to examine"
        return self._result(verdict, outcome, reason)

    def unjudged(self, rule: Rule, outcome: Outcome, reason: str) -> "Result":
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

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Result":
        values = _known_fields(cls, stored)
        values["level"] = Level(values["level"])
        values["outcome"] = Outcome(values["outcome"])
        values["notes"] = tuple(values.get("notes", ()))
        values["findings"] = tuple(
            Finding(**_known_fields(Finding, f) | {"excerpt": tuple(f.get("excerpt", ()))})
            for f in values.get("findings", ())
        )
        return cls(**values)


def _known_fields(cls: type, stored: dict[str, Any]) -> dict[str, Any]:
    return {field.name: stored[field.name] for field in fields(cls) if field.name in stored}


def status_of(results: Iterable[Result]) -> Status:
    outcomes = {result.outcome for result in results}
    if outcomes & {Outcome.FAIL, Outcome.UNEXPECTED_PASS}:
        return Status.DOES_NOT_CONFORM
    if outcomes & {Outcome.INCONCLUSIVE, Outcome.ERROR} or outcomes <= {Outcome.SKIP}:
        return Status.UNDECIDED
    return Status.CONFORMS


def write_results(path: Path, results: Sequence[Result]) -> None:
    document = {"format": FORMAT, "results": [result.to_json() for result in results]}
    partial = path.with_name(path.name + ".partial")
    partial.write_text(json.dumps(document, indent=1) + "\n")
    partial.replace(path)


def read_results(path: Path) -> list[Result]:
    try:
        document = json.loads(path.read_bytes())
        if document["format"] != FORMAT:
            raise UsageError(
                f"{path} has format {document['format']!r}, and this perfconform reads format "
                f"{FORMAT}: upgrade perfconform"
            )
        return [Result.from_json(stored) for stored in document["results"]]
    except OSError as error:
        raise UsageError(f"cannot open {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{path} is not a results file ({error})") from None
