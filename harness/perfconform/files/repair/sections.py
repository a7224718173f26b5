"""The attributes and features that a repaired file can have."""

from collections import Counter
from collections.abc import Iterable, Mapping

from perfconform.files.perf_versions.answer import Examination
from perfconform.files.repair.changes import Changes
from perfconform.files.rules.feature_values import NEED_NRCPUS
from perfconform.perfdata import Attribute, Feature, Place
from perfconform.perfdata.attribute import FIRST_SIZE, MOST_ATTRIBUTES, declared_size
from perfconform.perfdata.constants import ByteOrder
from perfconform.perfdata.features import BITS, build_feature, name_of
from perfconform.perfdata.header import SECTION
from perfconform.perfdata.sections import Sections
from perfconform.perfdata.store import Store
from perfconform.results.rule import Level


def mend_attributes(store: Store, changes: Changes) -> None:
    """Change what the store knows of them, mostly from their second copy in EVENT_DESC."""
    if not (sections := store.sections):
        return
    described = sections.features.get("event_desc")
    copies: list[Attribute] = (described.value or []) if described and not described.damage else []
    whole = 0 < len(sections.attributes) * store.header.attr_size == store.header.attrs.size
    if len(sections.attributes) < len(copies) and not whole:
        sections.attributes = [copy.replace() for copy in copies]
        changes.note("rebuilt", "the attributes", "they are lost, and EVENT_DESC has a copy")
    elif sections.attributes_over_records and (among := _attributes_among_records(store, sections)):
        sections.attributes = among
        changes.note("rebuilt", "the attributes, apart from the records", "the two overlapped")
    elif len(sections.attributes) == len(copies):
        for index, (attribute, copy) in enumerate(zip(sections.attributes, copies, strict=True)):
            alike = all(attribute[name] == copy[name] for name in ("type", "config"))
            if copy.ids and alike and not attribute.ids:
                attribute.ids = [*copy.ids]
                what = f"the ids of attribute {index}"
                changes.note("rebuilt", what, "they are lost, and EVENT_DESC has a copy")
    room = store.header.attr_size - SECTION.least
    misfits = sum(declared_size(a.raw, a.byte_order) != room for a in sections.attributes if whole)
    changes.count("rebuilt", misfits, "attribute", "of another size than their entries")


def _attributes_among_records(store: Store, sections: Sections) -> list[Attribute]:
    """From a pipe to a file, `perf inject -b` writes the attributes over the first records.

    They are believed if each fills its entry, and has its ids in a place of their own before it.
    """
    header, attributes = store.header, []
    room, ids_end = header.attr_size - SECTION.least, header.size
    if room < FIRST_SIZE or header.attrs.size % header.attr_size:
        return []
    for at in range(header.attrs.offset, header.attrs.end, header.attr_size)[:MOST_ATTRIBUTES]:
        raw, ids = store.read(Place(at), room), sections.section_at(at + room)
        placed = not ids.size or ids_end <= ids.offset < ids.end <= header.attrs.offset
        if declared_size(raw, header.byte_order) != room or not placed:
            return []
        ids_end = ids.end if ids.size else ids_end
        attributes.append(Attribute(at, raw, header.byte_order, sections.ids_in(ids)))
    return attributes


def without_shared_ids(attributes: list[Attribute], changes: Changes) -> list[Attribute]:
    """The records of an id that two attributes list could be either's, so neither keeps it."""
    owners = Counter(id for attribute in attributes for id in set(attribute.ids) if id)
    shared = {id for id, number in owners.items() if number > 1}
    changes.count("dropped", len(shared), "id", "listed by more than one attribute")
    if not shared:
        return attributes
    return [a.replace(ids=[id for id in a.ids if id not in shared]) for a in attributes]


def sound_features(
    store: Store, found: Mapping[str, Feature], faulty: Mapping[str, str], changes: Changes
) -> dict[str, Feature]:
    features = dict(found)
    if lost := [name_of(bit) for bit in store.header.feature_bits if name_of(bit) not in found]:
        finished = store.sections and store.sections.finished
        reason = "missing from the file" if finished else "the recorder never wrote them"
        changes.note("dropped", _named(lost), reason)
    if (table := features.get("build_id")) and table.damage:
        whole = features["build_id"] = _whole_build_ids(table)
        what = f"the last {table.size - whole.size} bytes of the BUILD_ID feature"
        changes.note("dropped", what, "they start with a damaged entry")
    for name, feature in list(features.items()):
        if damage := feature.damage:
            drop_feature(features, name, damage.message.partition(": ")[2], changes)
    for name, reason in faulty.items():
        drop_feature(features, name, reason, changes)
    return features


def faulty_features(examination: Examination) -> dict[str, str]:
    """Each feature that a required finding lies in, and what that finding says."""
    if not (scan := examination.traits.scan):
        return {}
    header, faulty = scan.store.header, {}
    for rule, finding in examination.report.findings:
        at = finding.offset or 0
        if rule.id == "section.overlap" and at >= header.data.end:
            index = (at - header.data.end) // SECTION.least
            for bit in header.feature_bits[index : index + 1]:
                faulty[name_of(bit)] = "it overlaps another section"
        elif rule.id.startswith("feature.") and rule.level == Level.REQUIRED:
            for name, feature in scan.features.items():
                if 0 <= at - feature.offset < max(feature.size + bool(feature.damage), 1):
                    faulty[name] = finding.message
    return faulty


def drop_feature(features: dict[str, Feature], name: str, reason: str, changes: Changes) -> None:
    if features.pop(name, None):
        changes.note("dropped", _named([name]), reason)


def make_findable(
    features: dict[str, Feature], order: ByteOrder, in_file: bool, changes: Changes
) -> None:
    """perf reads some features only with the help of others."""
    if "nrcpus" not in features:
        for name in NEED_NRCPUS:
            drop_feature(features, name, "it cannot be read without NRCPUS", changes)
    if order == "big" and in_file and "hostname" not in features:
        features["hostname"] = build_feature(BITS["hostname"], b"", order)
        reason = "perf finds no feature of a big-endian file without one"
        changes.note("rebuilt", "the HOSTNAME feature, with an empty name", reason)


def describe_again(features: dict[str, Feature], attributes: list[Attribute]) -> None:
    """Keep EVENT_DESC in step with the attributes."""
    if (described := features.get("event_desc")) and described.value:
        features["event_desc"] = described.replace(attributes)


def _whole_build_ids(table: Feature) -> Feature:
    raw, end = table.raw, 0
    while (size := int.from_bytes(raw[end + 6 : end + 8], table.byte_order)) and not (
        end + size > len(raw) or table.with_raw(raw[end : end + size]).damage
    ):
        end += size
    return table.with_raw(raw[:end])


def _named(names: Iterable[str]) -> str:
    first, *more = (name.upper() for name in names)
    return f"the features {', '.join([first, *more])}" if more else f"the {first} feature"
