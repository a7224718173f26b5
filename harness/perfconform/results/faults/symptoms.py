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
PLACE = r"0x[0-9a-f]+(?: \(0x[0-9a-f]+ once decompressed\))?(?: of data\.\d+)?"
_PLACE = re.compile(rf"\brecord at ({PLACE})")
_TYPE = re.compile(r"\b([A-Z][A-Z_2]*) record at ")
_FEATURE = re.compile(r"\bthe ([A-Z_]+) feature\b")
_FEATURE_SECTION = re.compile(r"\bthe (feature table|[A-Z_0-9]+ section)\b")
_ENDING = re.compile(r"the recorder (hung|crashed with (?:signal )?\w+)")
_NO_SAMPLES = re.compile(r" has (no sample$|0 samples\b)")
_LAST_LACKING = re.compile(r" and no ([A-Z_2]+) record$")
_UNREADABLE = "exited with status 0 and left no readable recording"
_DERIVING = ("perf.same-records", "replay.", "census.", "scan.", "synth.any-workers")
_OF_SYNTHESIS = ("synth.", "maps.complete", "kernel.map")
_SYNTHESIZED = " record, synthesized"
"""How the rules on BPF, whose records the kernel writes too, end a message about the others."""
_OF_HEADER = ("header.magic", "header.size", "header.finished", "section.bounds")
_OF_ONE_RECORD = ("record.layout", "record.trailer", "sample.layout", "string.terminated")
_OF_DAMAGE = (*_OF_HEADER, *_OF_ONE_RECORD, "file.", "record.", "compressed.")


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
        if self.ending:
            return "recorder", *self.ending.split()
        if self.habit:
            return (_PARTICULARS.sub("", self.habit.removeprefix("it ")),)
        if self.field:
            return finding.record or "", self.field
        if finding.cause:
            return self.result.rule, _PARTICULARS.sub("", finding.cause)
        if finding.record == "SAMPLE" and _NO_SAMPLES.search(finding.message):
            return "samples.count", finding.record
        if finding.message.endswith(_SYNTHESIZED):
            return self.result.rule, finding.record or "", "synthesized"
        # Which types a thread needs depends on the flags. The last is needed with all of them.
        lacking = _LAST_LACKING.search(finding.message)
        return self.result.rule, lacking[1] if lacking else finding.record or self.feature

    @property
    def feature(self) -> str:
        """The one that its message names."""
        feature = _FEATURE.search(self.finding.message)
        return feature[1] if feature else ""

    @property
    def lacks_feature(self) -> bool:
        return self.finding.message.endswith(" feature is missing")

    @property
    def is_conduct(self) -> bool:
        """Whether it is about the recorder as a command, whatever its recording holds."""
        return self.result.rule.startswith("recorder.") and _UNREADABLE not in self.finding.message

    @property
    def ending(self) -> str:
        """`hung` or `crashed with SIGSEGV`, if the recorder did that."""
        ending = self.is_conduct and _ENDING.search(self.finding.message)
        return ending[1] if ending else ""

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
    def premise(self) -> str:
        """The other field of its record from which its expected value follows, if it says so."""
        return self.finding.message.partition(", given its ")[2]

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
    def damaged(self) -> str:
        """All that its damage spoils: a type of record, or `features`. Empty if it may be any."""
        rule, message = self.result.rule, self.finding.message
        if rule in _OF_ONE_RECORD and (type := _TYPE.search(message)):
            return type[1]
        return "features" if rule == "section.bounds" and _FEATURE_SECTION.search(message) else ""

    @property
    def moves_end_of_data(self) -> bool:
        """Whether what follows the records is read as records."""
        return self.result.rule in _OF_HEADER and not self.damaged

    @property
    def is_total(self) -> bool:
        """Whether nothing that its rule examined is right."""
        return sum(1 + each.repeats for each in self.result.findings) >= self.result.examined

    @property
    def is_absence(self) -> bool:
        finding = self.finding
        return bool(finding.missing) or (finding.offset is None and not finding.field)

    @property
    def synthesizes_nothing(self) -> bool:
        return self.result.rule == "synth.complete" and bool(self.habit)

    @property
    def lacks_synthesized(self) -> bool:
        """Whether what it misses is a record that the recorder writes itself."""
        rule, message = self.result.rule, self.finding.message
        return self.is_absence and (
            rule.startswith(_OF_SYNTHESIS) or message.endswith(_SYNTHESIZED)
        )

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
            not self.is_conduct,
            not self.is_damage,
            self.result.rule not in _OF_HEADER,
            self.is_derived,
            list(Level).index(self.result.level),
            not self.field,
            self.field.startswith("sample_id."),
            self.field == "callchain",
            not self.misidentifies,
            not finding.record,
            self.is_absence,
            not self.synthesizes_nothing,
            bool(self.premise),
        )
