"""Recognising a known failure in a scenario that its entry does not name."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache

from perfconform.recorders import scenario_file
from perfconform.recorders.scenarios.flags import features_in, title
from perfconform.recorders.scenarios.model import Scenario
from perfconform.recorders.scenarios.steps.tasks import Birth, Exec, Exit, Rename, Thread
from perfconform.results.known_failures.entry import ANY, KnownFailure
from perfconform.results.result import Outcome, Result


def by_message(known: Sequence[KnownFailure], result: Result, scenario: Scenario) -> Result:
    """A failure less the findings that an entry explains. It is known if none is left."""
    if result.outcome is not Outcome.FAIL:
        return result
    patterns = [(p, entry) for entry in known for p in _patterns(entry, result, scenario)]
    reasons: dict[str, None] = {}

    def is_new(message: str) -> bool:
        explaining = [entry.reason for pattern, entry in patterns if pattern.search(message)]
        reasons.update(dict.fromkeys(explaining[:1]))
        return not explaining

    findings = tuple(finding for finding in result.findings if is_new(finding.message))
    unlisted = tuple(filter(is_new, result.unlisted))
    if findings or unlisted:
        stand_in = (replace(result.findings[-1], message=message) for message in unlisted[:1])
        return replace(result, findings=findings or tuple(stand_in), unlisted=unlisted)
    return as_known(result, " ".join(reasons))


def by_scenario(
    known: Sequence[KnownFailure], result: Result, shrunk: Scenario, aliases: Iterable[str] = ()
) -> str:
    """The reason of an entry without a message, if one of its scenarios has all that it takes."""
    shipped = (name for name, own in _shipped().items() if traits(shrunk) <= own)
    names = [shrunk.name, *aliases, *shipped]
    for entry in known if result.outcome is Outcome.FAIL else ():
        is_named = any(fnmatchcase(name, glob) for name in names for glob in entry.cases.scenarios)
        if is_named and entry.message is None and _anywhere(entry).is_about(result):
            return entry.reason
    return ""


def as_known(result: Result, reason: str) -> Result:
    return replace(result, outcome=Outcome.KNOWN_FAILURE, reason=" ".join(reason.split()))


def traits(scenario: Scenario) -> frozenset[str]:
    """What a fault may depend on: `-g`, `exec before`, `exec later`, `name with '\\n'`."""
    return frozenset(_traits(scenario))


def traits_for_shrinking(scenario: Scenario) -> frozenset[str]:
    """Its own and `-a`, to which a scenario is shrunk where it can be."""
    return traits(scenario) | {"-a"}


def _traits(scenario: Scenario) -> Iterator[str]:
    for options in scenario.record:
        yield from map(title, features_in(options))
    yield from ["a workload"] * bool(scenario.workload)
    leaders: dict[str, str] = {}
    for number, step in enumerate(scenario.steps):
        when = "before" if number < len(scenario.before) else "later"
        yield from (step.verb, f"{step.verb} {when}")
        if (name := getattr(step, "name", None)) is not None:
            yield from (f"name with {odd!r}" for odd in re.findall(r"[^\w.-]|^$", name, re.ASCII))
        if isinstance(step, Birth):
            own = leaders.get(step.parent, step.parent) if isinstance(step, Thread) else step.role
            leaders[step.role] = own
        elif isinstance(step, Exit):
            leaders.pop(step.role, None)
            yield from ["an exited leader"] * (step.role in leaders.values())
    yield from ["mid-scan"] * bool(scenario.held)


@cache
def _shipped() -> dict[str, frozenset[str]]:
    return {
        scenario.name: traits_for_shrinking(scenario) for scenario in scenario_file.load_shipped()
    }


def _anywhere(entry: KnownFailure) -> KnownFailure:
    return replace(entry, cases=replace(entry.cases, scenarios=()))


def _patterns(entry: KnownFailure, result: Result, scenario: Scenario) -> Iterator[re.Pattern[str]]:
    anywhere = _anywhere(entry)
    if anywhere.is_about(result) and (entry.message or not entry.cases.scenarios):
        yield entry.message or re.compile("")
    for sign in entry.elsewhere:
        rules = (result.rule,) if ANY in sign.rules else sign.rules or entry.rules
        is_about = replace(anywhere, rules=rules).is_about(result)
        if is_about and traits(scenario).union(_names(scenario)).issuperset(sign.given):
            yield sign.message


def _names(scenario: Scenario) -> Iterator[str]:
    """Each that a step gives. That of a task also comes with its time: `worker before`."""
    for number, step in enumerate(scenario.steps):
        yield getattr(step, "name", "") or getattr(step, "command", "")
        if isinstance(step, Rename | Exec):
            yield f"{step.name} {'before' if number < len(scenario.before) else 'later'}"
