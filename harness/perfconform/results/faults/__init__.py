"""Faults: the distinct causes behind a run's `fail` results.

    findings ──► symptoms ──► faults
       symptoms.py     explaining.py

Findings that are wrong in the same way are one symptom, whichever rule or scenario they are from.
A symptom that another explains, wherever it shows, belongs to the fault of that other.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from perfconform.common.grouping import by
from perfconform.results.anchors import Anchors, anchor
from perfconform.results.faults.explaining import by_first_cause
from perfconform.results.faults.symptoms import CaseKey, Sighting, case_key
from perfconform.results.faults.wording import summary
from perfconform.results.result import Outcome, Result
from perfconform.results.rule import Level


@dataclass(frozen=True)
class Fault:
    id: str
    """The same in every run in which the same symptom is its most telling."""
    summary: str
    example: Sighting
    """Its most telling finding, in the smallest case that has one."""
    sightings: Sequence[Sighting]
    """The most telling first."""

    @property
    def implementation(self) -> str:
        return self.example.result.implementation

    @property
    def results(self) -> list[Result]:
        return list({id(each.result): each.result for each in self.sightings}.values())

    @property
    def scenarios(self) -> list[str]:
        return sorted({result.scenario for result in self.results})

    @property
    def rules(self) -> dict[str, int]:
        """In how many scenarios it breaks each."""
        broken = by(lambda result: result.rule, self.results)
        return {rule: len({result.scenario for result in own}) for rule, own in broken.items()}

    @property
    def level(self) -> Level:
        """That of the strictest rule that it breaks."""
        return min((result.level for result in self.results), key=list(Level).index)

    @property
    def advisory(self) -> bool:
        return all(result.advisory for result in self.results)

    @property
    def other_ids(self) -> list[str]:
        """Those that it may have in a run of other scenarios, where another symptom tells most."""
        ids = dict.fromkeys(map(_id_of, self.sightings))
        return [each for each in ids if each != self.id]

    def to_json(self) -> dict[str, Any]:
        result, finding = self.example.result, self.example.finding
        where = {name: getattr(result, name) for name in ("target", "scenario", "rule", "bundle")}
        return {
            "id": self.id,
            "implementation": self.implementation,
            "summary": self.summary,
            "rules": list(self.rules),
            "scenarios": self.scenarios,
            "level": self.level,
            "advisory": self.advisory,
            "rerun": result.rerun,
            "example": where | {"finding": vars(finding).copy()},
        }


def faults_of(results: Sequence[Result]) -> list[Fault]:
    """The gravest first, and then the most widespread."""
    sizes = Counter[CaseKey]()
    for result in results:
        sizes[case_key(result)] += result.examined
    failed = (result for result in results if result.outcome is Outcome.FAIL)
    ids = Anchors()
    faults = [
        _fault(group, sizes, ids)
        for own in by(lambda result: result.implementation, failed).values()
        for group in by_first_cause(Sighting.all_in(own))
    ]
    return sorted(faults, key=lambda f: (list(Level).index(f.level), -len(f.scenarios), f.id))


def _fault(group: Iterable[Sighting], sizes: Counter[CaseKey], ids: Anchors) -> Fault:
    """`group` starts with a sighting of its first cause."""
    first, *_ = sightings = list(group)
    sightings.sort(key=lambda each: (each.symptom != first.symptom, each.rank))
    telling = [each for each in sightings if each.symptom == first.symptom]

    def merit(each: Sighting) -> tuple[object, ...]:
        finding = each.finding
        return each.rank, not finding.role, sizes[case_key(each.result)], not finding.cause

    example = min(telling, key=merit)
    return Fault(ids.unique(_id_of(example)), summary(example, sightings), example, sightings)


def _id_of(sighting: Sighting) -> str:
    parts = (part.replace(".", "-").lower() for part in sighting.symptom)
    return anchor("fault", sighting.result.implementation, *parts)
