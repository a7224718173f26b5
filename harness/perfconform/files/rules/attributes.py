"""The attributes, and what they must agree on for records to be told apart."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from perfconform.files.scan import (
    FILE_FORMAT,
    UAPI,
    Scan,
    enforced_by_reader,
    in_attribute,
    in_record,
)
from perfconform.perfdata import RecordType, SampleType
from perfconform.perfdata.attribute import declared_size
from perfconform.perfdata.constants import LAST_KERNEL_TYPE, flag_names
from perfconform.perfdata.header import ATTRS_AT, SECTION
from perfconform.results.rule import Bulk, Check, Finding, Flaw, Level, Policy, rule

attr_size = enforced_by_reader(
    "attr.size",
    "Each attribute is at least 64 bytes and fits its entry, and the attribute and id sections "
    "hold whole entries.",
    source=f"{FILE_FORMAT}, Attributes",
    examined=lambda scan: len(scan.attributes) if scan.store.sections else 0,
)


@rule("attr.fills-entry", Level.RECOMMENDED, source=f"{FILE_FORMAT}, Event types")
def fills_entry(scan: Scan) -> Iterator[Check]:
    """In file mode, attr.size is the header's attr_size less the 16 bytes that locate the ids."""
    checks = _short_attributes(scan, "a reader that goes by attr.size will not find the ids")
    # Where it does harm, it is the next rule's finding.
    yield from (check for check in checks if check is None) if _ids_matter(scan) else checks


@rule("attr.ids-located", Level.REQUIRED, source=f"{FILE_FORMAT}, Event types")
def ids_located(scan: Scan) -> Iterator[Check]:
    """The location of an attribute's ids follows right after its attr.size bytes, if there are
    several attributes, or if what does follow would locate them outside the file."""
    if _ids_matter(scan):
        cause = "perf goes by attr.size, finds neither the ids nor the next attribute, and "
        cause += "refuses the file; LinuxTracepoints writes it so. `perfconform repair` mends it"
        yield from _short_attributes(scan, cause)


def _ids_matter(scan: Scan) -> bool:
    sections = scan.store.sections
    if not sections or len(sections.attributes) != 1:
        return True
    (attribute,) = sections.attributes
    taken = sections.section_at(attribute.offset + len(attribute.raw))
    return taken.size > 0 and (taken.end > sections.file_size or taken.size % 8 != 0)


def _short_attributes(scan: Scan, cause: str) -> Iterator[Check]:
    room = scan.store.header.attr_size - SECTION.least

    def explain(index: int, size: int) -> Finding:
        problem = (
            f"attribute {index} says it is {size} bytes long, but its ids are located after {room}"
        )
        finding = in_attribute(scan.attributes[index], "size", problem, room, size)
        return replace(finding, cause=cause)

    for index, attribute in enumerate(
        scan.store.sections.attributes if scan.store.sections else ()
    ):
        size = declared_size(attribute.raw, attribute.byte_order)
        short = size == len(attribute.raw) < room
        yield Flaw(size, partial(explain, index, size)) if short else None


class _Orphans:
    found = False
    """Whether a kernel record has come before any attribute."""


@rule(
    "attr.present",
    Level.REQUIRED,
    source=f"{FILE_FORMAT}, Attributes",
    policy=Policy.EACH_BATCH | Policy.ALSO_AT_END,
)
def attr_present(scan: Scan) -> Iterator[Check]:
    """A recording has an attribute, and in pipe mode it comes before the kernel's records."""
    orphans = scan.memory(_Orphans)
    if not scan.ended:
        if not scan.attributes and not orphans.found and scan.columns.kernel.any():
            orphans.found = True
            record = scan.columns.batch[int(scan.columns.kernel.argmax())]
            problem = "has no attribute before it to give its layout"
            yield in_record(record, "header", problem, expected="an attribute", actual="none")
    # `perf sched stats record` opens no event.
    elif scan.attributes or orphans.found or RecordType.SCHEDSTAT_CPU in scan.counts:
        yield None
    elif scan.whole and not (scan.store.sections and scan.store.sections.attributes_over_records):
        header = scan.store.header
        at = ATTRS_AT if scan.store.sections else header.size
        message = "the recording has no attribute"
        yield Finding(message, at, "at least one", "none", excerpt=header.excerpt(at))


@rule("attr.ids-unique", Level.REQUIRED, source=f"{FILE_FORMAT}, ID vs IDENTIFIER")
def ids_unique(scan: Scan) -> Iterator[Check]:
    """No id is listed by two attributes."""
    owners = scan.walk.events.index_of_id
    for index, attribute in enumerate(scan.attributes):
        shared = next((id for id in attribute.ids if id and owners[id] != index), None)
        if shared is None:
            yield Bulk(len(attribute.ids))
        else:
            problem = f"attribute {index} lists id {shared}, and so does attribute {owners[shared]}"
            yield in_attribute(attribute, "type", problem, "an id of its own", shared)


@rule("attr.id-position", Level.REQUIRED, source=f"{UAPI}, PERF_SAMPLE_IDENTIFIER")
def id_position(scan: Scan) -> Iterator[Check]:
    """Where several attributes have samples or trailers, all put an id at the same place in them,
    and agree on sample_id_all."""
    shapes = scan.walk.events.shapes
    trailers = any(a["sample_id_all"] for a in scan.attributes) and any(
        type <= LAST_KERNEL_TYPE for type in scan.counts
    )
    if len(shapes) < 2 or not (trailers or RecordType.SAMPLE in scan.counts):
        return
    first = scan.attributes[0]
    for index, (attribute, shape) in enumerate(zip(scan.attributes, shapes, strict=True)):
        bits = flag_names(SampleType, attribute["sample_type"])
        if attribute["sample_id_all"] != first["sample_id_all"]:
            problem = f"attribute {index} differs from attribute 0 in sample_id_all"
            flags = first["sample_id_all"], attribute["sample_id_all"]
            yield in_attribute(attribute, "sample_id_all", problem, *flags)
        elif not shape.id_from_start:
            problem = f"attribute {index} puts no id in its records, so they cannot be told "
            problem += "from the others'"
            yield in_attribute(attribute, "sample_type", problem, "ID or IDENTIFIER", bits)
        elif shapes[0].id_from_start and shape.id_places != shapes[0].id_places:
            problem = f"attribute {index} puts its id at another place in records than attribute 0"
            expected = f"IDENTIFIER in all, or {flag_names(SampleType, first['sample_type'])}"
            yield in_attribute(attribute, "sample_type", problem, expected, bits)
        else:
            yield None
