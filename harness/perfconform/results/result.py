"""Results: one rule's outcome for one implementation in one scenario, and `results.json`."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import MISSING, dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import Any

from perfconform.common import atomic
from perfconform.common.errors import Status, UsageError
from perfconform.results.rule import Finding, Level, Rule, Verdict

FORMAT = 1
RESULTS = "results.json"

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
    implementation: str
    """`refperf`, `perf` for every build of perf, or the name of a user's tool."""
    version: str = ""
    scenario: str
    rerun: str = ""
    """A shell command that runs this case again."""
    bundle: str = ""
    """The evidence, relative to the folder of `results.json`."""

    @property
    def on_host(self) -> bool:
        """Whether its findings may quote names, paths and addresses of the user's machine."""
        return bool(self.kernel) and self.target in HOST_TARGETS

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
        return vars(self) | {"findings": [vars(finding).copy() for finding in self.findings]}

    @classmethod
    def from_json(cls, stored: Any) -> "Result":
        """Raises ValueError, naming the field that is wrong."""
        values = _known_fields(cls, stored)
        values["level"] = Level(values["level"])
        values["outcome"] = Outcome(values["outcome"])
        values["findings"] = tuple(
            Finding(**_known_fields(Finding, finding)) for finding in values.get("findings", ())
        )
        return cls(**values)


_STORED_AS: dict[object, Any] = {
    Level: str,
    Outcome: str,
    tuple[str, ...]: list | tuple,
    tuple[Finding, ...]: list,
}


def _known_fields(cls: type, stored: Any) -> dict[str, Any]:
    """Fields that a later release added are passed over."""
    if not isinstance(stored, dict):
        raise ValueError(f"{stored!r:.40} is not an object")
    values = {}
    for field in fields(cls):
        if field.name not in stored:
            if field.default is MISSING:
                raise ValueError(f'"{field.name}" is missing')
            continue
        value = stored[field.name]
        if not isinstance(value, _STORED_AS.get(field.type, field.type)) or (
            field.type == tuple[str, ...] and not all(isinstance(line, str) for line in value)
        ):
            raise ValueError(f'"{field.name}" cannot be {value!r:.40}')
        values[field.name] = tuple(value) if isinstance(value, list) else value
    return values


def status_of(results: Iterable[Result]) -> Status:
    outcomes = {result.outcome for result in results}
    if outcomes.intersection(FAILING):
        return Status.DOES_NOT_CONFORM
    if outcomes.intersection(UNDECIDED) or outcomes <= {Outcome.SKIP}:
        return Status.UNDECIDED
    return Status.CONFORMS


def write_results(path: Path, results: Sequence[Result]) -> None:
    """One result a line, for grep and diff."""
    lines = ",\n".join(json.dumps(result.to_json()) for result in results)
    atomic.write_text(path, f'{{"format": {FORMAT}, "results": [\n{lines}\n]}}\n')


def read_results(path: Path) -> list[Result]:
    def refuse(cause: object) -> UsageError:
        return UsageError(f"{path} is not a results file: {cause}")

    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot open {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise refuse(f"it is cut short, or is not JSON ({error})") from None
    version = document.get("format") if isinstance(document, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise UsageError(
            f"{path} has format {version}, and this perfconform reads format {FORMAT}: "
            "upgrade perfconform"
        )
    if version != FORMAT or not isinstance(document.get("results"), list):
        raise refuse(f'it needs "format": {FORMAT} and a list of "results"')
    results: list[Result] = []
    try:
        for stored in document["results"]:
            results.append(Result.from_json(stored))
    except ValueError as error:
        raise refuse(f"in result {len(results) + 1}, {error}") from None
    return results
