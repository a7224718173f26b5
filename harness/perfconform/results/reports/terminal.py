"""The end of a run on a terminal: each fault as a bug report, then a summary."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from perfconform.common.errors import Status
from perfconform.common.grouping import by
from perfconform.common.text import count, printable
from perfconform.results.faults import Fault, faults_of
from perfconform.results.reports import digest
from perfconform.results.result import Outcome, Result, status_of

STYLES = {
    Outcome.PASS: "green",
    Outcome.FAIL: "bold red",
    Outcome.KNOWN_FAILURE: "yellow",
    Outcome.UNEXPECTED_PASS: "bold red",
    Outcome.SKIP: "dim",
    Outcome.INCONCLUSIVE: "bold magenta",
    Outcome.ERROR: "bold magenta",
}
STATUS_STYLES = {
    Status.CONFORMS: "bold green",
    Status.DOES_NOT_CONFORM: "bold red",
    Status.UNDECIDED: "bold magenta",
}

_KNOWN_FAILURES_SHOWN = 4
"""More known failures than this get a line each instead of a report."""
_SUBJECTS_WITH_NOTES = 4
"""In a larger matrix, the notes of each implementation are shown for its first kernel alone."""


def show(results: Sequence[Result], out: Path) -> None:
    """The worst come last, next to the prompt."""
    faults = faults_of(results)
    print_lines([*_notes(results), *_known(results), *_problems(results), *_faults(faults)])
    print_lines(_summary(results, faults, out))


def print_lines(lines: Iterable[Text]) -> None:
    console = Console(soft_wrap=True, highlight=False)
    for line in lines:
        console.print(line)


def report(label: str, style: str, group: Sequence[Result], excerpts: bool) -> Iterator[Text]:
    yield Text.assemble("\n", (label.upper(), style), " ", digest.headline(*group))
    yield from (Text(f"  {line}") for line in digest.bug_report(group, excerpts))


def _notes(results: Sequence[Result]) -> Iterator[Text]:
    noted = [result for result in results if result.notes]
    subjects = by(digest.subject, noted)
    if len(subjects) > _SUBJECTS_WITH_NOTES:
        firsts = by(lambda result: result.implementation, noted).values()
        noted = [result for first, *_ in firsts for result in subjects[digest.subject(first)]]
    for result in noted:
        yield Text(f"\n{digest.headline(result)}")
        yield from (Text(f"  {printable(note)}") for note in result.notes)


def _known(results: Sequence[Result]) -> Iterator[Text]:
    outcome, groups = Outcome.KNOWN_FAILURE, digest.causes(results, [Outcome.KNOWN_FAILURE])
    if len(groups) <= _KNOWN_FAILURES_SHOWN:
        for group in groups:
            yield from report(outcome, STYLES[outcome], group, excerpts=False)
        return
    yield Text()
    for group in groups:
        first = group[0]
        line = (
            f" {digest.rules_of(group)}  {first.implementation}, {first.scenario}: {first.reason}"
        )
        yield Text.assemble((outcome.upper(), STYLES[outcome]), printable(line))


def _problems(results: Sequence[Result]) -> Iterator[Text]:
    for group in digest.causes(results, reversed(digest.OTHER_PROBLEMS)):
        yield from report(group[0].outcome, STYLES[group[0].outcome], group, excerpts=True)


def _faults(faults: Sequence[Fault]) -> Iterator[Text]:
    """Each in full and then, if there are several, in a line."""
    headlines = [
        Text.assemble((f"FAULT {number}", STYLES[Outcome.FAIL]), "  ", digest.fault_headline(fault))
        for number, fault in enumerate(faults, 1)
    ]
    for headline, fault in zip(headlines, faults, strict=True):
        yield Text("\n") + headline
        for line in digest.fault_report(fault):
            yield Text(f"  {line}", "red" if line.lstrip().startswith(">") else "")
    if len(faults) > 1:
        yield from (Text(), *headlines)


def _summary(results: Sequence[Result], faults: Sequence[Fault], out: Path) -> Iterator[Text]:
    subjects = by(digest.subject, results)
    width = max(map(len, subjects), default=0)
    yield Text()
    for name, own in subjects.items():
        tally = (Text(f"{n} {o}", STYLES[o]) for o, n in digest.tally(own).items())
        yield Text(f"{name:{width}}  {digest.coverage(own)}")
        yield Text(f"{'':{width}}  results: ") + Text(", ").join(tally)
    conclusion = digest.conclusion(results), STATUS_STYLES[status_of(results)]
    found = f"; {count(len(faults), 'fault')}" if faults else ""
    yield Text.assemble(conclusion, found, f"; results are in {printable(str(out))}")
