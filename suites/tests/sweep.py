"""The sweep: change each field of each record, attribute and feature, and see which rule objects.

It works on the bundles of `recorded/`.
"""

import re
import struct
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import recorded_runs
import yaml

from perfconform.common.grouping import by
from perfconform.evidence import bpf
from perfconform.files.check import check_file
from perfconform.perfdata import RecordType
from perfconform.perfdata.attribute import FLAGS
from perfconform.perfdata.constants import USER_TYPE_START
from perfconform.perfdata.fields import Span
from perfconform.recorders import judge
from perfconform.recorders.rules import RULES
from perfconform.recorders.rules.expected_samples import caused
from perfconform.recorders.rules.run import is_kernel_map
from perfconform.results.verdict import verdict_of

EXCEPTIONS = yaml.safe_load(Path(__file__).with_name("sweep.yaml").read_text())

EXACT, BOUNDED, NO_TRUTH = "exact", "bounded", "no-truth"
_COMPARE_COPIES = {"events.described", "feature.event-desc"}
"""A recorder that gets an attribute wrong does so in both of its copies, so these do not count."""
_RULES = list(RULES)
"""The one that failed last comes first: it is likely to catch the next field too."""
_CARRIERS = {"HEADER_ATTR": "attr", "HEADER_FEATURE": "data"}
"""In a pipe, these fields hold what is swept as an attribute or as a feature."""


@dataclass(frozen=True)
class Spot:
    """One place where a field lies in a file. A change is a mask to flip in its bytes."""

    field: str
    """Such as `SAMPLE record: regs_user.regs[]`."""
    start: int
    size: int
    least: int
    gross: int
    """The smallest change, and one that no tolerance covers."""
    is_set: bool
    about_actor: bool = True
    """False for a record of a task or an event that no step describes."""

    @property
    def telling(self):
        return self.is_set and self.about_actor


def _spot(raw, part, span, base, about_actor=True):
    start, size = base + span.start, span.end - span.start
    least, gross = 1, 1 << 8 * size - 2
    if isinstance(span.value, float):
        least = 1 << 52
    elif isinstance(span.value, bytes):  # Neither its length nor its padding is a part of it.
        start, size = raw.rindex(span.value or b"\0", start, start + size), len(span.value) or 1
        start = start if span.value else raw.index(b"\0", base + span.start)
        least, gross = 1 << 8 * (size - 1), 0x41
    name = re.sub(r"\[\d+\]", "[]", span.name)
    return Spot(f"{part}: {name}", start, size, least, gross, bool(span.value), about_actor)


def _record_spots(raw, run, record):
    origin = ""
    if record.type < USER_TYPE_START and record.type != RecordType.SAMPLE:
        origin = "" if record.time else "synthesized "
        origin = "kernel's " if is_kernel_map(record) else origin
    tid = record.fields.get("tid", record.sample_id.get("tid"))
    about_actor = tid is None or tid in run.roles or (bool(origin) and tid <= 0)
    if record.type == RecordType.SAMPLE and caused(run):
        about_actor = any(known.sample is record for known in caused(run))
    elif record.type == RecordType.MMAP2 and run.step_maps:
        about_actor = (record["pid"], record["addr"]) in run.step_maps
    for span in record.spans():
        if span.end > span.start and span.name != _CARRIERS.get(record.name):
            yield _spot(raw, f"{origin}{record.name}", span, record.offset, about_actor)


def _attribute_spots(raw, attribute):
    for span in attribute.spans():
        if span.name == "flags":
            bit = 0
            for name, width in FLAGS.items():
                at, mask = attribute.offset + span.start, 1 << bit
                yield Spot(f"attribute: {name}", at, 8, mask, mask, bool(attribute[name]))
                bit += width
        elif span.end <= len(attribute.raw):
            yield _spot(raw, "attribute", span, attribute.offset)


def _feature_spots(raw, feature):
    for span in feature.spans():
        name = span.name.removeprefix(feature.name).removeprefix(".") or "value"
        for part in _parts(span._replace(name=name)) if span.end > span.start else ():
            yield _spot(raw, f"{feature.name.upper()} feature", part, 0)


def _parts(span):
    """The fields of a BPF program's info, which the reader keeps as bytes."""
    if not span.name.endswith("].info"):
        return [span]
    pointers = {name: (array.pointer_at, "Q") for name, array in bpf.ARRAYS.items()}
    return [
        Span(f"{span.name}.{name}", span.start + at, span.start + at + struct.calcsize(form), value)
        for name, (at, form) in (bpf.INFO | pointers).items()
        if at < len(span.value)
        for value in struct.unpack_from(form, span.value, at)
    ]


class Subject:
    """One bundle."""

    def __init__(self, bundle):
        self.name, self._bundle, self._contents = bundle.path.name, bundle, judge._contents(bundle)
        self._path = bundle.path / "perf.data"
        self._raw = raw = self._path.read_bytes()
        self.run = run = recorded_runs.run_of(bundle)
        self.known = set(self._objections())
        stored = (record for record in run.records if record.place.inner_offset is None)
        spots = [spot for record in stored for spot in _record_spots(raw, run, record)]
        spots += (spot for each in run.header.attributes for spot in _attribute_spots(raw, each))
        spots += (
            spot for each in run.header.features.values() for spot in _feature_spots(raw, each)
        )
        self.spots = {}
        for field, own in by(lambda spot: spot.field, spots).items():
            own = [s for s in own if s.telling] or [s for s in own if s.about_actor] or own
            self.spots[field] = list(dict.fromkeys([own[len(own) // 2], own[0]]))

    def _objections(self):
        """The rules that fail, as they are found. Truth is asked before the file's own form."""
        (run, *_) = judge._runs(self._bundle, *self._contents)
        if run.header is not None:
            for rule in list(_RULES):
                if verdict_of(rule, run).findings:
                    _RULES.insert(0, _RULES.pop(_RULES.index(rule)))
                    yield rule.id
        yield from (v.rule.id for v in check_file(self._path).verdicts if v.findings)

    def objection(self, changes):
        """A rule that fails once each spot has its mask flipped, and did not before."""
        raw = bytearray(self._raw)
        for spot, mask in changes:
            place = slice(spot.start, spot.start + spot.size)
            raw[place] = (int.from_bytes(raw[place], "little") ^ mask).to_bytes(spot.size, "little")
        self._path.write_bytes(raw)
        of_attribute = any(spot.field.startswith("attribute") for spot, _ in changes)
        ignored = self.known | (_COMPARE_COPIES if of_attribute else set())
        return next((rule for rule in self._objections() if rule not in ignored), None)


def exception_for(field):
    """Its kind and reason, from sweep.yaml."""
    for kind in NO_TRUTH, BOUNDED:
        for entry in EXCEPTIONS[kind]:
            if any(matches(field, pattern) for pattern in entry["fields"]):
                return kind, " ".join(entry["reason"].split())
    return EXACT, ""


def matches(field, pattern):
    return fnmatchcase(field, pattern.replace("[]", "[[]]"))


class Sweep:
    def __init__(self, folder):
        # The `modes-` bundles have the same records, spread over several files or rings.
        names = (name for name in recorded_runs.NAMES if "--modes-" not in name)
        bundles = (recorded_runs.unpack(name, folder) for name in names)
        self.subjects = sorted(map(Subject, bundles), key=lambda each: len(each.run.records))
        self.fields = sorted({field for each in self.subjects for field in each.spots})

    def objection(self, field):
        """The first rule, in any bundle, that objects to one change of the field."""
        gross = exception_for(field)[0] != EXACT
        places = [(each, spot) for each in self.subjects for spot in each.spots.get(field, ())]
        for subject, spot in sorted(places, key=lambda place: not place[1].telling):
            if rule := subject.objection([(spot, spot.gross if gross else spot.least)]):
                return rule
        return None

    def caught_without_truth(self):
        """All such fields of a bundle are changed at once, and singly only if a rule objects."""
        for subject in self.subjects:
            listed = (own for f, own in subject.spots.items() if exception_for(f)[0] == NO_TRUTH)
            spots = [spot for own in listed for spot in own]
            if together := subject.objection([(spot, spot.gross) for spot in spots]):
                singly = ((s.field, subject.objection([(s, s.gross)])) for s in spots)
                caught = [(field, rule) for field, rule in singly if rule] or [("all", together)]
                yield from (f"{field}, by {rule} in {subject.name}" for field, rule in caught)
