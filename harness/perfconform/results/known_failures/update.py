"""Bringing a list of known failures up to date with a run. What did not run is left alone."""

import glob
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from perfconform.common.grouping import by
from perfconform.common.versions import Release, dotted, series
from perfconform.results.known_failures import scope
from perfconform.results.known_failures.entry import KnownFailure, apply, complaints, is_judged
from perfconform.results.known_failures.listing import Listing
from perfconform.results.result import NOTHING_EXAMINED, UNDECIDED, Case, Outcome, Result
from perfconform.results.selection import Selection, is_within

ShippedScenarios = Callable[[str], list[str]]
"""Gives the names of the scenarios or fixtures in which a rule can have a result."""

_MESSAGES = {Outcome.FAIL: None, Outcome.INCONCLUSIVE: re.compile(NOTHING_EXAMINED)}
"""That of a new entry. One for an inconclusive result must not go on to cover a failure."""


def updated(
    listing: Listing,
    results: Sequence[Result],
    others: Sequence[KnownFailure],
    shipped_scenarios: ShippedScenarios,
) -> Listing:
    """`results` are as judged, before any known failure applies. `others` are in other files."""
    run = _Run(results, listing, shipped_scenarios)
    kept = [part for entry in listing.entries for part in _still_failing(entry, run)]
    new = _by_fault(run, kept, _new_entries(run, [*others, *kept], listing.entries))
    kernels = {series(result.kernel) for result in run.judged} - {()}
    architectures = {result.architecture for result in run.judged} - {""}
    return replace(
        listing,
        entries=_joined(kept, new),
        written_on=listing.written_on | kernels,
        written_for=listing.written_for | architectures,
    )


class _Run:
    def __init__(
        self,
        results: Sequence[Result],
        listing: Listing,
        shipped_scenarios: ShippedScenarios,
    ) -> None:
        self.written_on, self.written_for = listing.written_on, listing.written_for
        self.shipped_scenarios = shipped_scenarios
        self.judged = [result for result in results if is_judged(result)]
        self._decided: dict[tuple[str, str], set[Release]] = defaultdict(set)
        for result in results:
            self._decided[result.implementation, result.scenario].add(series(result.kernel))
        for result in results:
            if result.outcome in UNDECIDED and not is_judged(result):
                self._decided[result.implementation, result.scenario] -= {series(result.kernel)}

    def left_out(self, results: Sequence[Result]) -> list[Case]:
        """The kernels that the file knows, and on which this run says nothing of one rule."""
        first = results[0]
        if not first.kernel:
            return []
        seen = self._decided[first.implementation, first.scenario]
        return [
            Case(target="", kernel=dotted(kernel), implementation="", scenario=first.scenario)
            for kernel in self.written_on - seen - {series(result.kernel) for result in results}
        ]


def _by_check(results: Iterable[Result]) -> dict[tuple[str, str, str], list[Result]]:
    return by(lambda result: (result.implementation, result.rule, result.scenario), results)


def _still_failing(entry: KnownFailure, run: _Run) -> Sequence[KnownFailure]:
    """The entry itself, or the pieces that are left once its fixed cases are cut out."""
    if entry.intermittent:
        return [entry]
    checks = _by_check(filter(entry.is_about, run.judged))
    fixed = {key: own for key, own in checks.items() if not all(map(entry.shows_in, own))}
    touched = [rule for rule in entry.rules if any(key[1] == rule for key in fixed)]
    others = tuple(rule for rule in entry.rules if rule not in touched)
    parts = [replace(entry, rules=others)] if others else []
    for rule in touched:
        by_scenario = {key[2]: own for key, own in fixed.items() if key[1] == rule}
        globs = _globs_without(entry.cases.scenarios or ["*"], set(by_scenario), rule, run)
        rest = [replace(entry.cases, scenarios=globs)] if globs else []
        for own in by_scenario.values():
            rest += _on_each_architecture(entry, own, run)
        parts += _joined([], (replace(entry, rules=(rule,), cases=cases) for cases in rest))
    return parts[:1] + [replace(part, comments=()) for part in parts[1:]]


def _globs_without(globs: Sequence[str], fixed: set[str], rule: str, run: _Run) -> tuple[str, ...]:
    """A glob that matches a fixed scenario gives way to the names of its other scenarios."""
    left: list[str] = []
    for pattern in globs:
        if not any(fnmatchcase(name, pattern) for name in fixed):
            left.append(pattern)
        elif pattern not in map(glob.escape, fixed):
            not_run = set(run.shipped_scenarios(rule)) - {result.scenario for result in run.judged}
            names = not_run | {result.scenario for result in run.judged if result.rule == rule}
            left += (glob.escape(n) for n in sorted(names - fixed) if fnmatchcase(n, pattern))
    return tuple(dict.fromkeys(left))


def _on_each_architecture(
    entry: KnownFailure, results: Sequence[Result], run: _Run
) -> Iterator[Selection]:
    """An architecture of the entry or its file stays, if the scenario did not run on it."""
    named, ran = entry.cases.architectures, {result.architecture for result in results}
    if not named and all(ran) and run.written_for - ran:
        named = tuple(sorted(run.written_for | ran))
    tried = tuple(name for name in named if any(fnmatchcase(each, name) for each in ran))
    if others := tuple(name for name in named if name not in tried):
        scenarios = (glob.escape(results[0].scenario),)
        yield replace(entry.cases, scenarios=scenarios, architectures=others)
    if cases := _narrowed(entry, results, run):
        yield replace(cases, architectures=tried)


def _narrowed(entry: KnownFailure, results: Sequence[Result], run: _Run) -> Selection | None:
    """Where one scenario may still fail, given that some of its results no longer do."""
    cases = replace(entry.cases, scenarios=(glob.escape(results[0].scenario),))
    failing = [result for result in results if entry.shows_in(result)]
    bounds = {bound[:2] for kernels in cases.kernels for _, bound in kernels.clauses}
    reaches_further = (
        cases.versions
        or not bounds <= run.written_on
        or any(is_within(case.kernel, cases.kernels) for case in run.left_out(results))
    )
    if not (failing or reaches_further):
        return None
    return scope.without(cases, [result for result in results if result not in failing], failing)


def _new_entries(
    run: _Run, known: Sequence[KnownFailure], former: Sequence[KnownFailure]
) -> Iterator[KnownFailure]:
    for (implementation, rule, scenario), results in sorted(_by_check(run.judged).items()):
        unknown = [r for r in results if not r.advisory and apply(known, r).outcome is r.outcome]
        for outcome, message in _MESSAGES.items():
            if not (failing := [result for result in unknown if result.outcome is outcome]):
                continue
            passing = [*(r for r in results if r.outcome is not outcome), *run.left_out(results)]
            typed = (e.reason for e in former for r in failing if e.is_about(r) and not e.message)
            reason = next(typed, _placeholder(rule))
            for cases in scope.covering(failing, passing):
                cases = replace(cases, scenarios=(glob.escape(scenario),))
                yield KnownFailure(implementation, cases, (rule,), message, reason)


def _placeholder(*rules: str) -> str:
    return f"Not explained yet ({', '.join(rules)})."


def _by_fault(
    run: _Run, kept: Sequence[KnownFailure], new: Iterable[KnownFailure]
) -> Iterator[KnownFailure]:
    """Rules that break in the very same cases, over the same records, are taken for one fault."""

    def fault(entry: KnownFailure) -> object:
        own = [result for result in run.judged if entry.is_about(result)]
        about = frozenset((f.role, f.record) for result in own for f in result.findings)
        is_new = entry.reason == _placeholder(*entry.rules)
        is_alone = any(_differ_in_scenarios(entry, other) for other in kept) or not is_new
        is_telling = entry.message or any(record for _, record in about)
        return (
            replace(entry, rules=(), reason=""),
            about,
            entry.rules * (is_alone or not is_telling),
        )

    for first, *others in by(fault, _joined([], new)).values():
        rules = (*first.rules, *(rule for other in others for rule in other.rules))
        entry = replace(first, rules=rules, reason=_placeholder(*rules)) if others else first
        yield replace(entry, cases=_everywhere(entry, run))


def _everywhere(entry: KnownFailure, run: _Run) -> Selection:
    """A fault that shows in every scenario of a whole run is listed without their names."""
    anywhere = replace(entry, cases=replace(entry.cases, scenarios=()))
    is_always = all(map(complaints, filter(anywhere.is_about, run.judged)))
    shipped = {name for rule in entry.rules for name in run.shipped_scenarios(rule)}
    is_whole = bool(shipped) and 2 * len(shipped & set(entry.cases.scenarios)) > len(shipped)
    return anywhere.cases if is_always and is_whole else entry.cases


def _for_scenarios(entry: KnownFailure, *scenarios: str) -> KnownFailure:
    return replace(entry, cases=replace(entry.cases, scenarios=scenarios))


def _differ_in_scenarios(one: KnownFailure, other: KnownFailure) -> bool:
    names_some = bool(one.cases.scenarios and other.cases.scenarios)
    return names_some and _for_scenarios(one) == _for_scenarios(other)


def _joined(kept: Sequence[KnownFailure], new: Iterable[KnownFailure]) -> tuple[KnownFailure, ...]:
    """A new entry joins one that differs from it in its scenarios alone."""
    entries = list(kept)
    for entry in new:
        for index, twin in enumerate(entries):
            if _differ_in_scenarios(twin, entry):
                both = dict.fromkeys(twin.cases.scenarios + entry.cases.scenarios)
                entries[index] = _for_scenarios(twin, *both)
                break
        else:
            entries.append(entry)
    return tuple(entries)
