"""Which damage stops a perf, and which it overlooks."""

from collections.abc import Iterator

from perfconform.files.check import FileReport
from perfconform.files.perf_versions.catalog import Perf
from perfconform.files.perf_versions.traits import Traits
from perfconform.files.scan import Scan
from perfconform.perfdata import RecordType, Section
from perfconform.perfdata.constants import RECORD_HEADER_SIZE, TYPE_NAMES
from perfconform.perfdata.record import HEADER
from perfconform.perfdata.sections import Sections
from perfconform.results.rule import Finding, Level

_OVERLOOKED = {
    *("feature.layout", "feature.build-id", "feature.event-desc", "feature.references"),
    *("attr.ids-unique", "id.agrees", "namespaces.slots", "order.rounds", "mmap.prot"),
    *("namespaces.shape", "record.trailer", "string.terminated"),
    *("mmap.build-id", "sample.raw", "feature.tracepoint-format", "feature.possible"),
}
"""Rules that a file can break and still give perf its samples, or that are judged apart here."""
_ABOUT_A_SECTION = {
    *("section.bounds", "section.overlap", "file.zeroed", "file.stray-text", "file.joined"),
}


def damage_obstacles(traits: Traits, report: FileReport, perf: Perf) -> Iterator[tuple[str, str]]:
    for rule, finding in report.findings:
        if rule.level == Level.REQUIRED and not _overlooks(rule.id, finding, traits, perf):
            yield "damage", f"the file breaks {rule.id}: {finding.message}"
            return


def _overlooks(rule: str, finding: Finding, traits: Traits, perf: Perf) -> bool:
    if not (scan := traits.scan):
        return False
    sections = scan.store.sections
    if rule in _ABOUT_A_SECTION and sections and sections.finished:
        return _spares_the_records(rule, finding, scan, sections, perf)
    if rule in ("feature.version", "feature.cpu-domains"):
        return bool(sections) and not perf.validates
    if rule == "id.resolves":
        return len(scan.attributes) == 1
    if rule in ("file.stray-text", "record.size"):
        return _ends_after_the_samples(scan, traits)
    return rule in _OVERLOOKED


def _spares_the_records(
    rule: str, finding: Finding, scan: Scan, sections: Sections, perf: Perf
) -> bool:
    """For a finding about where the parts of a file lie."""
    data, at = scan.store.header.data, finding.offset or 0
    if sections.records_end is None or data.end > sections.file_size:
        return False
    if rule in ("file.stray-text", "file.joined"):
        return at >= max(extent.section.end for extent in sections.extents)
    if rule == "section.overlap":
        parts = sections.overlaps[at]
        features = {Section(f.offset, f.size) for f in sections.features.values()}
        after_records = all(part.section.offset >= data.end for part in parts)
        # perf reads a feature from where it is said to be, so only what it finds there matters.
        if after_records and any(part.section in features for part in parts):
            return True
        if any(part.name.startswith("the ids of") for part in parts):
            return len(scan.attributes) == 1 and RecordType.ID_INDEX not in scan.counts
    in_features = at >= data.end or "the feature table" in finding.message
    return in_features and not perf.validates


def _ends_after_the_samples(scan: Scan, traits: Traits) -> bool:
    """perf is content if a pipe, or the compressed data, ends inside a record.

    It takes text for the header of a record too, so it is content if too little follows to fill it.
    """
    damage = scan.walk.first_break
    if not damage or not (gap := damage.skipped) or gap.kind not in ("cut", "text"):
        return False
    if gap.place.inner_offset is not None:
        return gap.kind == "cut"
    attributes_end = max((attribute.offset for attribute in scan.attributes), default=0)
    after_all = attributes_end and gap.place.offset > max(attributes_end, traits.last_sample_at)
    if scan.store.sections or scan.store.header_at or not after_all:
        return False
    left = scan.walk.end - gap.place.offset
    if left < RECORD_HEADER_SIZE:
        return True
    type, _, size = HEADER[scan.walk.order].unpack_from(damage.head)
    return bool(size > left) and (gap.kind == "text" or type in TYPE_NAMES)
