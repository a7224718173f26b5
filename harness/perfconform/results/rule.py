"""What a rule is, and what applying one gives. The rules themselves are in `perfconform.rules`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Generic, TypeVar

Evidence = TypeVar("Evidence")

MAX_FINDINGS = 20
"""How many findings of one rule are kept. The last one kept counts the rest."""


class Level(StrEnum):
    REQUIRED = "required"
    """A reader gets wrong data, or none."""
    RECOMMENDED = "recommended"
    """Harmless to a careful reader: a duplicate, dirty padding, a dialect."""
    SAME_AS_PERF = "same-as-perf"
    """The format allows both, and perf does it the other way."""


@dataclass(frozen=True)
class Rule:
    id: str
    level: Level
    statement: str
    source: str


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong. Every text in it is already safe to print."""

    message: str
    offset: int | None = None
    expected: str | None = None
    actual: str | None = None
    cause: str | None = None
    excerpt: tuple[str, ...] = ()
    """A few lines of annotated bytes."""
    repeats: int = 0
    """How many more findings were folded into this one."""


@dataclass(frozen=True)
class Verdict:
    rule: Rule
    examined: int
    findings: tuple[Finding, ...] = ()


Check = Finding | None
"""What a rule's function yields for each thing it examines: what is wrong with it, if anything."""


def verdict_of(rule: Rule, checks: Iterable[Check]) -> Verdict:
    outcomes = list(checks)
    findings = [finding for finding in outcomes if finding is not None]
    kept, rest = findings[:MAX_FINDINGS], findings[MAX_FINDINGS:]
    if rest:
        kept[-1] = replace(kept[-1], repeats=kept[-1].repeats + sum(1 + f.repeats for f in rest))
    return Verdict(rule, len(outcomes), tuple(kept))


class RuleSet(Generic[Evidence]):
    """The rules that judge one kind of evidence, each a function whose docstring states it."""

    def __init__(self) -> None:
        self._rules: dict[str, tuple[Rule, Callable[[Evidence], Iterable[Check]]]] = {}

    def rule(
        self, id: str, level: Level, *, source: str
    ) -> Callable[[Callable[[Evidence], Iterable[Check]]], Callable[[Evidence], Iterable[Check]]]:
        def register(
            function: Callable[[Evidence], Iterable[Check]],
        ) -> Callable[[Evidence], Iterable[Check]]:
            statement = " ".join((function.__doc__ or "").split("\n\n")[0].split())
            self._rules[id] = Rule(id, level, statement, source), function
            return function

        return register

    def __iter__(self) -> Iterator[Rule]:
        return (rule for rule, _ in self._rules.values())

    def __getitem__(self, id: str) -> Rule:
        return self._rules[id][0]

    def apply(self, id: str, evidence: Evidence) -> Verdict:
        rule, function = self._rules[id]
        return verdict_of(rule, function(evidence))
