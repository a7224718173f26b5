"""The end of a run on a terminal: each failure as a bug report, then a summary."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from perfconform.errors import Status
from perfconform.results import Case, Outcome, Result, status_of
from perfconform.rule import Finding
from perfconform.text import count, printable

STYLES = {
    Outcome.PASS: "green",
    Outcome.FAIL: "bold red",
    Outcome.KNOWN_FAILURE: "yellow",
    Outcome.UNEXPECTED_PASS: "bold red",
    Outcome.SKIP: "dim",
    Outcome.INCONCLUSIVE: "bold magenta",
    Outcome.ERROR: "bold magenta",
}
CONCLUSIONS = {
    Status.CONFORMS: ("conforms", "bold green"),
    Status.DOES_NOT_CONFORM: ("does not conform", "bold red"),
    Status.UNDECIDED: ("could not find out", "bold magenta"),
}

_FINDINGS_SHOWN = 3
_KNOWN_FAILURES_SHOWN = 4
"""More known failures than this get a line each instead of a report."""


def show(results: Sequence[Result], out: Path) -> None:
    console = Console(soft_wrap=True, highlight=False)
    for line in (*_notes(results), *_known(results), *_problems(results), *_summary(results, out)):
        console.print(line)


def subject(case: Case) -> str:
    """`perf 6.1.187 on 6.12.117`."""
    name = f"{case.implementation} {case.version}".strip()
    place = f"{case.kernel} ({case.target})" if case.target in ("local", "docker") else case.kernel
    return printable(f"{name} on {place or case.target}" if case.kernel else name)


def _grouped(results: Sequence[Result], *outcomes: Outcome) -> list[list[Result]]:
    """Results with one cause: one rule that one subject breaks, or one reason."""
    groups = defaultdict(list)
    for result in results:
        if result.outcome in outcomes:
            cause = result.reason or (subject(result), result.rule)
            groups[result.outcome, result.implementation, cause].append(result)
    return list(groups.values())


def _notes(results: Sequence[Result]) -> Iterator[Text]:
    for result in results:
        if result.notes:
            yield Text(f"\n{result.rule}  {subject(result)}, scenario {printable(result.scenario)}")
            yield from (Text(f"  {printable(note)}") for note in result.notes)


def _known(results: Sequence[Result]) -> Iterator[Text]:
    groups = _grouped(results, Outcome.KNOWN_FAILURE)
    if len(groups) <= _KNOWN_FAILURES_SHOWN:
        for group in groups:
            yield from _report(group, excerpts=False)
        return
    yield Text()
    for group in groups:
        first = group[0]
        label = Text("KNOWN-FAILURE", STYLES[first.outcome])
        where = f"{first.rule}  {first.implementation}, {first.scenario}"
        yield label + printable(f" {where}: {first.reason}")


def _problems(results: Sequence[Result]) -> Iterator[Text]:
    for outcome in (Outcome.INCONCLUSIVE, Outcome.ERROR, Outcome.UNEXPECTED_PASS, Outcome.FAIL):
        for group in _grouped(results, outcome):
            yield from _report(group, excerpts=True)


def _report(group: Sequence[Result], excerpts: bool) -> Iterator[Text]:
    first = group[0]
    label = Text(f"\n{first.outcome.upper()}", STYLES[first.outcome])
    yield label + f" {first.rule}  {subject(first)}, scenario {printable(first.scenario)}"
    lines = list(_findings(first.findings, excerpts))
    if first.outcome is Outcome.UNEXPECTED_PASS:
        lines.append(f"no longer fails; remove its known failure: {first.reason}")
    elif first.reason:
        lines += f"reason: {first.reason}".splitlines()
    if others := sorted({result.scenario for result in group} - {first.scenario}):
        more = f" and {len(others) - 3} more" if len(others) > 3 else ""
        lines.append(f"also in: {', '.join(others[:3])}{more}")
    if others := sorted({subject(result) for result in group} - {subject(first)}):
        lines.append(f"also with: {', '.join(others)}")
    if first.bundle:
        lines.append(f"evidence: {first.bundle}")
    if first.rerun:
        lines.append(f"rerun: {first.rerun}")
    yield from (Text(f"  {printable(line)}") for line in lines)


def _findings(findings: Sequence[Finding], excerpts: bool) -> Iterator[str]:
    shown = findings[:_FINDINGS_SHOWN]
    for finding in shown:
        yield finding.message
        if excerpts and finding is shown[0]:
            yield from (f"  {line}" for line in finding.excerpt)
    if hidden := sum(1 + finding.repeats for finding in findings) - len(shown):
        yield f"and {hidden} more"
    for cause in dict.fromkeys(finding.cause for finding in shown if finding.cause):
        yield f"cause: {cause}"


def _summary(results: Sequence[Result], out: Path) -> Iterator[Text]:
    by_subject = defaultdict(list)
    for result in results:
        by_subject[subject(result)].append(result)
    width = max(map(len, by_subject), default=0)
    yield Text()
    for name, own in by_subject.items():
        outcomes = Counter(result.outcome for result in own)
        scenarios = count(len({result.scenario for result in own}), "scenario")
        tally = (Text(f"{outcomes[o]} {o}", STYLES[o]) for o in Outcome if outcomes[o])
        yield Text(f"{name:{width}}  {scenarios}: ") + Text(", ").join(tally)
    ran = any(result.outcome is not Outcome.SKIP for result in results)
    conclusion = Text(*CONCLUSIONS[status_of(results)]) + ("" if ran else ": nothing ran")
    yield conclusion + f"; results are in {printable(str(out))}"
