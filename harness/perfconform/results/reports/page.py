"""One HTML page: the faults, and then the matrix of kernel and implementation by scenario.

It loads nothing. A cell is a link to its own panel, which CSS then shows, so the page can be read
where scripts are forbidden. Its script adds the copy buttons and the keys.
"""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from itertools import groupby
from typing import NamedTuple
from urllib.parse import quote

import jinja2

from perfconform.common.grouping import by
from perfconform.common.text import common_start, count, printable
from perfconform.results.anchors import Anchors, anchor
from perfconform.results.faults import Fault, faults_of
from perfconform.results.faults.symptoms import Sighting
from perfconform.results.registry import Registry
from perfconform.results.reports import digest
from perfconform.results.result import Outcome, Result, status_of
from perfconform.results.rule import Finding

MARKS = {
    Outcome.FAIL: "\u2715",
    Outcome.UNEXPECTED_PASS: "\u2191",
    Outcome.ERROR: "!",
    Outcome.INCONCLUSIVE: "?",
    Outcome.KNOWN_FAILURE: "\u25cb",
    Outcome.PASS: "\u2713",
    Outcome.SKIP: "\u2013",
}

_ROW_OF_BYTES = re.compile(r"([> ] 0x[0-9a-f]+  [0-9a-f. ]{26}  )(.+)")
_SHORTEST_COMPARED = 8
"""In values up to this long, the eye finds the difference by itself."""


class Linked(NamedTuple):
    """A finding, with the id of its place on the page."""

    id: str
    finding: Finding
    fault: Fault | None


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
        return dict(Counter(result.outcome for result in self.results))

    @property
    def name(self) -> str:
        """What a screen reader says of it."""
        outcomes = ", ".join(f"{number} {outcome}" for outcome, number in self.tally.items())
        return f"{self.results[0].scenario}, {digest.subject(self.results[0])}: {outcomes}"

    @property
    def stories(self) -> list[list[Result]]:
        """What there is to read. Rules that went unjudged for one reason are told once."""
        told = (r for r in self.results if r.outcome is not Outcome.PASS or r.notes or r.reason)
        stories = by(lambda r: (r.outcome, r.reason, r.examined and r.rule, r.findings), told)
        return list(stories.values())

    @property
    def passes(self) -> list[Result]:
        return [result for result in self.results if result.outcome is Outcome.PASS]


class _Links:
    """Where each case and finding is. No id holds a release, an offset or a thread's id."""

    def __init__(self, subjects: dict[str, list[Result]], faults: Sequence[Fault]) -> None:
        self._ids = Anchors()
        self._faults = {_identity(each): fault for fault in faults for each in fault.sightings}
        # Within a cell, a fault's most telling rule comes first.
        self._order = {id(r): n for fault in faults[::-1] for n, r in enumerate(fault.results)}
        namesakes = Counter((own[0].target, own[0].implementation) for own in subjects.values())
        self.cells: dict[tuple[str, str], Cell] = {}
        self._findings: dict[int, list[Linked]] = {}
        for name, own in subjects.items():
            who = own[0].target, own[0].implementation
            version = own[0].version * (namesakes[who] > 1)
            for scenario, case in by(lambda result: result.scenario, own).items():
                cell_id = self._ids.unique(anchor(*who, version, scenario))
                self.cells[name, scenario] = Cell(cell_id, sorted(case, key=self._precedence))
                for result in (result for result in case if result.findings):
                    linked = [self._link(cell_id, Sighting(result, f)) for f in result.findings]
                    self._findings[id(result)] = linked

    def cell(self, result: Result) -> Cell:
        return self.cells[digest.subject(result), result.scenario]

    def findings(self, result: Result) -> list[Linked]:
        return self._findings.get(id(result), [])

    def _link(self, cell_id: str, sighting: Sighting) -> Linked:
        result, finding = sighting.result, sighting.finding
        about = (finding.role, finding.record, sighting.field)
        name = f"{cell_id}--{anchor(result.rule, *filter(None, about))}"
        return Linked(self._ids.unique(name), finding, self._faults.get(_identity(sighting)))

    def _precedence(self, result: Result) -> tuple[int, int]:
        return digest.WORST_FIRST.index(result.outcome), self._order.get(id(result), 0)


def render(results: Sequence[Result], rules: Registry) -> str:
    kernels = by(lambda result: (result.target, result.kernel), results)
    columns = {place: by(digest.subject, own) for place, own in kernels.items()}
    subjects = {name: own for column in columns.values() for name, own in column.items()}
    scenarios = sorted({result.scenario for result in results}, key=lambda s: (_group(s), s))
    faults, applied = faults_of(results), {result.rule for result in results}
    script = resources.files(__package__).joinpath("page.js").read_text(encoding="utf-8")
    return _template().render(
        results=results,
        status=status_of(results).name.lower(),
        faults=faults,
        numbers={fault.id: number for number, fault in enumerate(faults, 1)},
        other_ids=_other_ids(faults),
        columns=columns,
        subjects=subjects,
        groups={group: list(names) for group, names in groupby(scenarios, _group)},
        links=_Links(subjects, faults),
        host_data=any(result.on_host for result in results),
        rules={name: rules.by_name[name] for name in sorted(applied & rules.by_name.keys())},
        marks=MARKS,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _identity(sighting: Sighting) -> tuple[int, int]:
    return id(sighting.result), id(sighting.finding)


def _other_ids(faults: Sequence[Fault]) -> dict[str, list[str]]:
    """By fault, those by which a link from another run may call it. Each is given out once."""
    owners = {other: fault.id for fault in faults[::-1] for other in fault.other_ids}
    return by(owners.__getitem__, sorted(owners.keys() - {fault.id for fault in faults}))


def _group(scenario: str) -> str:
    return scenario.partition("-")[0] if "-" in scenario else ""


def _pieces(line: str) -> tuple[str, ...]:
    """A row of an excerpt may break between its bytes and their meaning."""
    row = _ROW_OF_BYTES.fullmatch(line)
    return row.groups() if row else (line,)


def _compared(value: str, other: str) -> tuple[str, str, str]:
    """What comes before the part in which a value differs from another, that part, and the rest."""
    start = common_start(value, other)
    end = len(value) - common_start(value[start:][::-1], other[start:][::-1])
    if len(value) <= _SHORTEST_COMPARED or end - start == len(value):
        return value, "", ""
    return value[:start], value[start:end], value[end:]


def _relative_url(path: str) -> str:
    return "./" + quote(path, errors="surrogateescape")


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("perfconform.results.reports", "."),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"pieces": _pieces, "compared": _compared, "url": _relative_url}
    return environment.get_template("page.html", globals={"digest": digest, "count": count})
