"""Known failures: results that are expected to fail, and that fail the run once they pass."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from perfconform import selection, shipped, yamlfile
from perfconform.results import Outcome, Result
from perfconform.selection import Selection
from perfconform.yamlfile import Value

_KEYS = ("implementation", *selection.KEYS, "rule", "message", "reason")


@dataclass(frozen=True)
class KnownFailure:
    implementation: str
    cases: Selection
    rules: tuple[str, ...]
    message: re.Pattern[str] | None
    reason: str

    def is_about(self, result: Result) -> bool:
        return (
            result.implementation == self.implementation
            and result.rule in self.rules
            and result in self.cases
        )

    def explains(self, message: str) -> bool:
        return self.message is None or self.message.search(message) is not None


def load(path: Path) -> list[KnownFailure]:
    document = yamlfile.load(path, ["known_failures"])
    return [_entry(value) for value in document.each("known_failures")]


def load_shipped() -> list[KnownFailure]:
    return [entry for path in shipped.files("known_failures") for entry in load(path)]


def _entry(value: Value) -> KnownFailure:
    fields = value.fields(_KEYS)
    return KnownFailure(
        implementation=fields["implementation"].text(),
        cases=Selection.read(fields),
        rules=tuple(rule.text() for rule in fields["rule"].each()),
        message=fields["message"].pattern() if "message" in fields else None,
        reason=" ".join(fields["reason"].text().split()),
    )


def apply(known: Sequence[KnownFailure], result: Result) -> Result:
    """A failure is known if every finding is explained, and every entry still explains one."""
    entries = [entry for entry in known if entry.is_about(result)]
    if not entries or result.outcome not in (Outcome.PASS, Outcome.FAIL):
        return result
    messages = [finding.message for finding in result.findings]
    if not all(any(entry.explains(message) for entry in entries) for message in messages):
        return result
    if stale := [entry for entry in entries if not any(map(entry.explains, messages))]:
        return replace(result, outcome=Outcome.UNEXPECTED_PASS, reason=_reasons(stale))
    return replace(result, outcome=Outcome.KNOWN_FAILURE, reason=_reasons(entries))


def _reasons(entries: Iterable[KnownFailure]) -> str:
    return " ".join(dict.fromkeys(entry.reason for entry in entries))
