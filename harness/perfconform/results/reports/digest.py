"""What every report says, before it is given a form: who ran, and each failure as a bug report."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from perfconform.common.errors import Status
from perfconform.common.grouping import by
from perfconform.common.text import count, printable
from perfconform.results.faults import Fault
from perfconform.results.result import HOST_TARGETS, Case, Outcome, Result, is_partial, status_of
from perfconform.results.rule import Finding

WORST_FIRST = (
    Outcome.FAIL,
    Outcome.UNEXPECTED_PASS,
    Outcome.ERROR,
    Outcome.INCONCLUSIVE,
    Outcome.KNOWN_FAILURE,
    Outcome.PASS,
    Outcome.SKIP,
)
PROBLEMS = WORST_FIRST[:4]
"""The outcomes that keep a run from conforming."""
OTHER_PROBLEMS = PROBLEMS[1:]
"""Those of them that are no fault of the implementation."""

_NOT_RUN = (Outcome.SKIP, Outcome.ERROR)
_CONCLUSIONS = {
    Status.CONFORMS: "conforms",
    Status.DOES_NOT_CONFORM: "does not conform",
    Status.UNDECIDED: "could not find out",
}
_FINDINGS_SHOWN = 3
_NAMES_SHOWN = 3
_LONG_VALUE = 100


def conclusion(results: Sequence[Result]) -> str:
    ran = any(result.outcome is not Outcome.SKIP for result in results)
    conclusion = _CONCLUSIONS[status_of(results)] + ("" if ran else ": nothing ran")
    if milder := sum(result.advisory and result.outcome in PROBLEMS for result in results):
        conclusion += f", leaving aside {count(milder, 'result')} milder than --level"
    if is_partial(results):
        so_far = conclusion.replace(_CONCLUSIONS[Status.CONFORMS], "nothing failed")
        return f"partial: {so_far}, in this part of a run that did not finish"
    return conclusion


def coverage(results: Sequence[Result]) -> str:
    """Of one subject: `21 of 87 scenarios ran; 35 need --namespaces`."""
    cases = list(by(lambda result: result.scenario, results).values())
    ran = [case for case in cases if any(result.outcome not in _NOT_RUN for result in case)]
    left = [case for case in cases if all(result.outcome in _NOT_RUN for result in case)]
    line = f"{len(ran)} of {count(len(cases), 'scenario')} ran"
    if adapted := [f"{n} without {what}" for what, n in _most_lacked(ran)]:
        line += f" ({_first_few(adapted)})"
    if needs := [f"{n} need{'s' * (n == 1)} {what}" for what, n in _most_lacked(left)]:
        line += f"; {_first_few(needs)}"
    return printable(line)


def _first_few(parts: Sequence[str]) -> str:
    return ", ".join(parts[:_NAMES_SHOWN]) + ", ..." * (len(parts) > _NAMES_SHOWN)


def _most_lacked(cases: Iterable[Sequence[Result]]) -> list[tuple[str, int]]:
    return Counter(what for case in cases for what in case[0].lacks).most_common()


def subject(case: Case) -> str:
    """`perf 6.1.187 on 6.12.117`. The target is named where the release does not imply it."""
    name = f"{case.implementation} {case.version}".strip()
    if not case.kernel:
        return printable(name if case.target in HOST_TARGETS else f"{name} on {case.target}")
    implied = case.kernel.startswith(case.target.removesuffix("x"))
    return printable(f"{name} on {case.kernel}" + ("" if implied else f" ({case.target})"))


def tally(results: Iterable[Result]) -> dict[Outcome, int]:
    outcomes = Counter(result.outcome for result in results)
    return {outcome: outcomes[outcome] for outcome in Outcome if outcomes[outcome]}


def causes(results: Sequence[Result], outcomes: Iterable[Outcome]) -> list[list[Result]]:
    """Results with one reason. Failures have none: `faults_of` groups those."""
    return [
        group
        for outcome in outcomes
        for group in by(
            lambda result: (result.implementation, result.reason),
            (result for result in results if result.outcome == outcome),
        ).values()
    ]


def rules_of(group: Iterable[Result]) -> str:
    """The rule of some results, or how many they have: none of several names the whole group."""
    rule, *others = {result.rule for result in group}
    return count(1 + len(others), "rule") if others else printable(rule)


def headline(*group: Result) -> str:
    return printable(f"{rules_of(group)}  {subject(group[0])}, scenario {group[0].scenario}")


def fault_headline(fault: Fault) -> str:
    return f"{printable(fault.implementation)}: {fault.summary}"


def fault_report(fault: Fault) -> list[str]:
    """The lines under its headline."""
    result, finding = fault.example.result, fault.example.finding
    lines = [f"example: {headline(result)}", f"  {finding.message}"]
    lines += (f"    {line}" for line in (*finding.excerpt, *_in_full(finding)))
    if finding.cause and finding.cause.lower() not in fault.summary.lower():
        lines.append(f"  cause: {finding.cause}")
    scenarios = fault.scenarios
    lines.append(f"in {count(len(scenarios), 'scenario')}: {some(scenarios)}")
    rules = (f"{rule} (in {n})" if n < len(scenarios) else rule for rule, n in fault.rules.items())
    lines.append(f"breaks: {', '.join(rules)}" + "; milder than --level" * fault.advisory)
    return list(map(printable, [*lines, *_whereabouts(result, fault.results)]))


def is_shortened(finding: Finding) -> bool:
    """Whether its message has only a part of one of its values."""
    values = finding.actual or "", finding.expected or ""
    return any(len(value) >= _LONG_VALUE and value not in finding.message for value in values)


def _in_full(finding: Finding) -> list[str]:
    actual, expected = finding.actual or "nothing", finding.expected or "nothing"
    return [f"found:    {actual}", f"expected: {expected}"] if is_shortened(finding) else []


def gist(result: Result) -> str:
    """One line on why a result is not a plain pass."""
    if result.outcome is Outcome.FAIL and result.findings:
        return printable(result.findings[0].message)
    return next(_reason(result), "")


def bug_report(group: Sequence[Result], excerpts: bool = True) -> list[str]:
    """The lines under the headline of the group's first result."""
    first = group[0]
    lines = [*_findings(first.findings, excerpts), *_reason(first, "reason: ")]
    if others := sorted({result.scenario for result in group} - {first.scenario}):
        lines.append(f"also in: {some(others)}")
    if len(rules := list(dict.fromkeys(result.rule for result in group))) > 1:
        lines.append(f"rules: {some(rules)}")
    return list(map(printable, [*lines, *_whereabouts(first, group)]))


def _whereabouts(example: Result, group: Iterable[Result]) -> Iterator[str]:
    if others := sorted({subject(result) for result in group} - {subject(example)}):
        yield f"also with: {some(others)}"
    if example.bundle:
        yield f"evidence: {example.bundle}"
    if example.rerun:
        yield f"rerun: {example.rerun}"


def some(names: Sequence[str]) -> str:
    """`a, b, c and 5 more`."""
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


def _reason(result: Result, label: str = "") -> Iterator[str]:
    if result.outcome is Outcome.UNEXPECTED_PASS:
        label = "no longer fails; remove its known failure: "
    if result.reason:
        yield from map(printable, (label + result.reason).strip().split("\n"))


def _findings(findings: Sequence[Finding], excerpts: bool) -> Iterator[str]:
    shown = findings[:_FINDINGS_SHOWN]
    for finding in shown:
        yield finding.message
        if excerpts and finding is shown[0]:
            yield from (f"  {line}" for line in (*finding.excerpt, *_in_full(finding)))
    if hidden := sum(1 + finding.repeats for finding in findings) - len(shown):
        yield f"and {hidden} more"
    for cause in dict.fromkeys(finding.cause for finding in shown if finding.cause):
        yield f"cause: {cause}"
