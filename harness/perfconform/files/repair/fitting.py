"""Rewriting attributes, features and records into what a given perf knows."""

from collections.abc import Iterator

import numpy as np

from perfconform.files.perf_versions.catalog import Target
from perfconform.files.perf_versions.features import objection
from perfconform.files.perf_versions.obstacles import aux_trace_objection, stops_at
from perfconform.files.perf_versions.traits import (
    MAY_BE_UNALIGNED,
    Traits,
    as_known,
    unknown_fields,
)
from perfconform.files.repair.changes import Changes
from perfconform.files.repair.sections import drop_feature
from perfconform.perfdata import Attribute, Feature, ReadFormat, Record, RecordType, SampleType
from perfconform.perfdata.attribute import KNOWN_SIZE, LAYOUT
from perfconform.perfdata.chains import Indexes
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.constants import USER_TYPE_START
from perfconform.perfdata.features import dialects
from perfconform.perfdata.layouts import framed
from perfconform.perfdata.record import build_record
from perfconform.perfdata.rows import Mask
from perfconform.perfdata.sample import Shape
from perfconform.perfdata.walk import Walk

_REGS_ABI = 3
_LOST_WITH: dict[int, str] = {
    RecordType.CALLCHAIN_DEFERRED: "; they held the user frames of the samples' call chains",
    RecordType.SIMPLEPERF_CALLCHAIN: "; the samples keep their own call chains",
    RecordType.SIMPLEPERF_EVENT_ID: "; their ids are now with the attributes",
}


class Fitting:
    """For a perf between two of the catalog, the result suits both."""

    def __init__(self, target: Target, traits: Traits, changes: Changes) -> None:
        self._oldest, self._newest = target.nearest[0], target.nearest[-1]
        self._traits = traits
        self._changes = changes
        crashing = (perf for perf in target.nearest if perf.loses_kernel_map)
        self._crashed_by_modules = next(crashing, None) if traits.kernel.unplaced else None

    def attribute(self, attribute: Attribute, index: int) -> Attribute:
        perf, old = self._oldest, attribute.fields
        new = {name: value for name, value in as_known(old, perf).items() if value != old[name]}
        bits = new.get("sample_type", old["sample_type"])
        of_event = f"in the samples of attribute {index}"
        for name in unknown_fields(old, perf):
            if name == "WEIGHT_STRUCT":
                bits |= SampleType.WEIGHT.value
                name = "the second and third weight of WEIGHT_STRUCT"
            self._changes.note("dropped", f"{name} {of_event}", f"unknown to {perf}")
        if bits & SampleType.READ and not old["read_format"] & ReadFormat.ID:
            bits &= ~SampleType.READ.value
            reason = "perf needs an id beside each, and they have none"
            self._changes.note("dropped", f"the counter values {of_event}", reason)
        size = min(len(attribute.raw), perf.attr_size)
        fitted = attribute.replace(**new | {"sample_type": bits}).replace(size=size)
        if size < len(attribute.raw):
            what = f"the attributes, in {size} bytes instead of {len(attribute.raw)}"
            self._changes.note("rebuilt", what, f"{perf} takes no more")
            cut = attribute.replace(size=size)
            lost = [f"{name} = {old[name]:#x}" for name in LAYOUT if old[name] and not cut[name]]
            lost += [f"the bytes from {KNOWN_SIZE} on"] * any(attribute.raw[KNOWN_SIZE:])
            if lost:
                what = f"{', '.join(lost)} of attribute {index}"
                self._changes.note("dropped", what, f"past the {size} bytes that {perf} takes")
        return fitted

    def features(self, features: dict[str, Feature], attributes: list[Attribute]) -> None:
        hiperf = "hiperf" in dialects(features)
        for name, feature in list(features.items()):
            problem = objection(feature, features, self._newest)
            if feature.dialect:
                features[name] = feature.replace(feature.value)
                self._changes.note("rebuilt", f"the {name.upper()} feature", f"it {problem}")
            elif not problem or not self._newest.validates:
                continue
            elif name == "nrcpus" and hiperf and feature.value and all(feature.value.values()):
                swapped = dict(zip(feature.value, reversed(feature.value.values()), strict=True))
                features[name] = feature.replace(swapped)
                self._changes.note("rebuilt", "the NRCPUS feature", "hiperf exchanges its numbers")
            else:
                drop_feature(features, name, f"it {problem}", self._changes)
        drop_feature(features, "feature_0", "no feature has that number", self._changes)
        if not any(a["sample_type"] & SampleType.BRANCH_STACK for a in attributes):
            drop_feature(features, "branch_stack", "no event has branches", self._changes)

    def why_dropped(self, type: int) -> str | None:
        """Why no record of this type can be carried over, if none can."""
        if stops_at(type, self._oldest):
            return f"unknown to {self._oldest}" + _LOST_WITH.get(type, "")
        if type in (RecordType.AUXTRACE, RecordType.AUXTRACE_INFO):
            for perf in self._oldest, self._newest:
                if problem := aux_trace_objection(self._traits, perf):
                    return f"{perf} {problem}"
        return None

    def harmful(self, columns: Columns) -> Iterator[tuple[Indexes, str]]:
        """Single records that cannot be carried over, and why."""
        if perf := self._crashed_by_modules:
            reason = f"maps of modules, which crash {perf} while the kernel itself has no address"
            yield self._traits.kernel.covered(columns), reason

    def misfits(self, columns: Columns, new: Walk) -> Mask:
        """The records that must be built anew."""
        rows = np.zeros(len(columns.starts), bool)
        if self._newest.validates:
            rows |= (columns.sizes & 7 != 0) & ~np.isin(columns.types, MAY_BE_UNALIGNED)
        events = columns.batch.events
        changed = {
            shape
            for attribute, shape, after in zip(
                events.attributes, events.shapes, new.events.shapes, strict=True
            )
            if _differ(shape, after) or attribute["sample_simd_regs_enabled"]
        }
        for shape, samples, _ in columns.groups if changed else ():
            rows[samples] |= shape in changed
        rows[columns.rows(RecordType.READ)] = True
        return rows

    def rebuilt(self, record: Record, shape: Shape | None) -> bytes:
        """Raises `ValueError` if padding makes it too long."""
        order = record.byte_order
        if record.size % 8:
            self._changes.count("rebuilt", 1, f"{record.name} record", "padded to 8 bytes")
        if record.type >= USER_TYPE_START or not shape:
            body = record.raw[8:] + bytes(-record.size % 8)
            return framed(record.type, record.misc, {}, {}, order, body)
        fields = dict(record.fields)
        if "raw" in fields:
            fields["raw"] += bytes((4 - len(fields["raw"])) % 8)
        knows_struct = self._oldest.sample_bits & SampleType.WEIGHT_STRUCT
        if isinstance(fields.get("weight"), dict) and not knows_struct:
            fields["weight"] = fields["weight"]["var1_dw"]
        for name in fields.keys() & {"regs_user", "regs_intr"}:
            fields[name] = {"abi": fields[name]["abi"] & _REGS_ABI, "regs": fields[name]["regs"]}
        is_sample = record.type == RecordType.SAMPLE
        spare = record.raw[record.size - record.spare :] if is_sample and record.spare else None
        return build_record(
            record.type,
            fields,
            order,
            misc=record.misc,
            shape=shape,
            sample_id=record.sample_id,
            spare=spare,
        )


def _differ(old: Shape, new: Shape) -> bool:
    """Whether a sample is laid out otherwise."""
    return old is not new and (
        old.sample.keys() != new.sample.keys()
        or old.sample.get("weight") is not new.sample.get("weight")
        or ("values" in old.sample and old.read_format != new.read_format)
        or ("branch_stack" in old.sample and old.branch_sample_type != new.branch_sample_type)
    )
