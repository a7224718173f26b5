"""Which findings are wrong in the same way, and which of them tells most."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from perfconform.results.result import Case, Result
from perfconform.results.rule import Finding, Level

Symptom = tuple[str, ...]
CaseKey = tuple[str, ...]

_PARTICULARS = re.compile(
    r"(?<!status )(?<!signal )\b(0x[0-9a-f]+|\d+)\b|(?<!\w)/\S+/\S+|\w+(\|\w+)+"
)
"""Numbers, paths and sets of flags, in which the words for one cause differ from case to case."""
_FEATURE = re.compile(r"\bthe ([A-Z_]+) feature\b")
_PLACE = re.compile(r"\brecord at (0x[0-9a-f]+)")
_DERIVING = ("perf.same-records", "replay.", "census.", "scan.", "synth.any-workers")
_OF_DAMAGE = ("file.", "record.", "compressed.", "sample.layout", "string.terminated")


def case_key(case: Case) -> CaseKey:
    return case.target, case.kernel, case.implementation, case.version, case.scenario


@dataclass(frozen=True, eq=False)
class Sighting:
    """One finding, with the result that has it."""

    result: Result
    finding: Finding

    @classmethod
    def all_in(cls, results: Iterable[Result]) -> Iterator["Sighting"]:
        for result in results:
            for finding in result.findings or (Finding(result.reason or "the rule is broken"),):
                yield cls(result, finding)

    @cached_property
    def symptom(self) -> Symptom:
        """What the implementation does, if that is known; or else the field that is wrong, in
        whichever rule; or else the rule, with its cause or the record or feature that breaks it."""
        finding = self.finding
        if self.habit:
            return (_PARTICULARS.sub("", self.habit.removeprefix("it ")),)
        if self.field:
            return finding.record or "", self.field
        if finding.cause:
            return self.result.rule, _PARTICULARS.sub("", finding.cause)
        feature = _FEATURE.search(finding.message)
        return self.result.rule, finding.record or (feature[1] if feature else "")

    @property
    def habit(self) -> str:
        """A cause that says what the implementation does: `it misreads SAMPLE.pid`."""
        cause = self.finding.cause or ""
        return cause if cause.startswith("it ") and not self.is_damage else ""

    @property
    def field(self) -> str:
        """The one with a wrong value. The elements of an array count as one field."""
        if self.finding.cause and not (self.habit or self.has_wrong_value):
            return ""  # the field is only where the cause shows
        return (self.finding.field or "").partition("[")[0]

    @property
    def place(self) -> str:
        """Where its record starts, if its message says so."""
        place = _PLACE.search(self.finding.message)
        return place[1] if place else ""

    @property
    def has_wrong_value(self) -> bool:
        return "; expected " in self.finding.message

    @property
    def is_derived(self) -> bool:
        totals = ("counts", "by_event", "by_thread", "by_place")
        return self.result.rule.startswith(_DERIVING) or self.finding.record in totals

    @property
    def is_damage(self) -> bool:
        return self.result.rule.startswith(_OF_DAMAGE) and self.result.level is Level.REQUIRED

    @property
    def is_total(self) -> bool:
        """Whether nothing that its rule examined is right."""
        return sum(1 + each.repeats for each in self.result.findings) >= self.result.examined

    @property
    def is_absence(self) -> bool:
        finding = self.finding
        return bool(finding.missing) or (finding.offset is None and not finding.field)

    @property
    def misidentifies(self) -> bool:
        """Whether its record is taken for that of another thread, or of another map."""
        is_map = (self.finding.record or "").startswith("MMAP")
        return self.field == "tid" or (is_map and self.field == "addr")

    @cached_property
    def rank(self) -> tuple[int, ...]:
        """The lower, the nearer to the fault itself: a wrong field says more than a wrong record,
        and that more than a missing one."""
        finding = self.finding
        return (
            not self.is_damage,
            self.is_derived,
            list(Level).index(self.result.level),
            not self.field,
            self.field.startswith("sample_id."),
            self.field == "callchain",
            not self.misidentifies,
            not finding.record,
            self.is_absence,
        )
