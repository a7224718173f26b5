"""One HTML page: the matrix of kernel and implementation by scenario.

It holds no script and loads nothing. A cell is a link to its own panel, which CSS then shows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import jinja2

from perfconform.common.grouping import by
from perfconform.common.text import count, printable
from perfconform.results.registry import Registry
from perfconform.results.reports import digest
from perfconform.results.result import Outcome, Result, status_of

MARKS = {
    Outcome.FAIL: "\u2715",
    Outcome.UNEXPECTED_PASS: "\u2191",
    Outcome.ERROR: "!",
    Outcome.INCONCLUSIVE: "?",
    Outcome.KNOWN_FAILURE: "\u25cb",
    Outcome.PASS: "\u2713",
    Outcome.SKIP: "\u2013",
}


@dataclass(frozen=True)
class Cell:
    """The results of one case, the worst first."""

    id: str
    results: list[Result]

    @property
    def outcome(self) -> Outcome:
        return self.results[0].outcome

    @property
    def tally(self) -> dict[Outcome, int]:
        return digest.tally(self.results)

    @property
    def stories(self) -> list[list[Result]]:
        """What there is to read. Rules that went unjudged for one reason are told once."""
        told = (r for r in self.results if r.outcome is not Outcome.PASS or r.notes or r.reason)
        stories = by(lambda r: (r.outcome, r.reason, r.examined and r.rule, r.findings), told)
        return list(stories.values())

    @property
    def passes(self) -> list[Result]:
        return [result for result in self.results if result.outcome is Outcome.PASS]


def render(results: Sequence[Result], rules: Registry) -> str:
    kernels = by(lambda result: (result.target, result.kernel), results)
    columns = {place: by(digest.subject, own) for place, own in kernels.items()}
    subjects = {name: own for column in columns.values() for name, own in column.items()}
    scenarios = sorted({result.scenario for result in results}, key=lambda s: (_group(s), s))
    numbers = {name: number for number, name in enumerate(scenarios, 1)}
    cells = {
        (name, scenario): Cell(f"c{numbers[scenario]}-{column}", sorted(case, key=_severity))
        for column, (name, own) in enumerate(subjects.items(), 1)
        for scenario, case in by(lambda result: result.scenario, own).items()
    }
    return _template().render(
        results=results,
        status=status_of(results).name.lower(),
        columns=columns,
        subjects=subjects,
        groups={group: list(names) for group, names in groupby(scenarios, _group)},
        cells=cells,
        host_data=any(result.on_host for result in results),
        rules=rules.by_name,
        marks=MARKS,
        digest=digest,
        count=count,
    )


def _severity(result: Result) -> int:
    return digest.WORST_FIRST.index(result.outcome)


def _group(scenario: str) -> str:
    return scenario.partition("-")[0] if "-" in scenario else ""


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("perfconform.results.reports", "."),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html")
