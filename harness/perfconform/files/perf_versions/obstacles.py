"""What keeps one perf from reading a file.

A perf reads a file if `perf report` and `perf script` both go through it without refusing it,
crashing or hanging, and give all its samples.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from perfconform.files.check import FileReport
from perfconform.files.perf_versions.catalog import Perf
from perfconform.files.perf_versions.damage import damage_obstacles
from perfconform.files.perf_versions.features import feature_obstacles, features_seen
from perfconform.files.perf_versions.traits import (
    CORESIGHT,
    MAY_BE_UNALIGNED,
    Traits,
    unknown_fields,
)
from perfconform.files.scan import Scan
from perfconform.perfdata import Feature, ReadFormat, RecordType, SampleType
from perfconform.perfdata.constants import CONTAINERS, TYPE_TRACEPOINT, USER_TYPE_START, type_name
from perfconform.perfdata.header import SECTION

Reasons = Iterator[tuple[str, str]]

_TYPES_NAMED = 6


class Obstacle(NamedTuple):
    trait: str
    """A name for the kind of obstacle, such as `attribute-size`."""
    reason: str


def obstacles(traits: Traits, report: FileReport, perf: Perf) -> list[Obstacle]:
    """Empty if this perf reads the file."""
    found = list(damage_obstacles(traits, report, perf))
    if scan := traits.scan:
        features = features_seen(scan, perf)
        found += _storage(scan, features, perf)
        found += _attributes(scan, traits, perf)
        found += _records(scan, traits, perf)
        found += feature_obstacles(scan, traits, perf)
        found += _tracepoints(scan, features, perf)
    return [Obstacle(*pair) for pair in dict.fromkeys(found)]


def misread(traits: Traits, perf: Perf) -> list[str]:
    """The parts of samples that this perf passes over or takes for others, without a word."""
    attributes = traits.scan.attributes if traits.scan else []
    return list(dict.fromkeys(name for a in attributes for name in unknown_fields(a.fields, perf)))


def _storage(scan: Scan, features: Mapping[str, Feature], perf: Perf) -> Reasons:
    store = scan.store
    if store.compression:
        yield "packed", f"the whole file is compressed with {store.compression}"
    if store.mode == "directory" and store.thread_files and not perf.directories:
        yield "directory", "it reads only `data` in a directory, and not the data.N files"
    alone = store.mode == "file" and scan.value_of("dir_format") == 1
    if alone and (perf.directories or RecordType.SAMPLE not in scan.counts):
        yield "directory", "the file is the `data` of a directory, without its data.N files"
    if store.sections and store.sections.finished and not store.header.data.size:
        yield "no-records", "it takes a file without records for that of a killed recorder"
    if not any(type in scan.counts for type in CONTAINERS):
        return
    if not perf.zstd:
        yield "compression", "Debian built it without zstd, so it passes over compressed records"
    elif "compressed" not in features:
        yield "compression", "there are compressed records, and it finds no COMPRESSED feature"
    elif scan.walk.empty_containers:
        yield "compression", "it gives up at a compressed record that alone expands to nothing"


def _attributes(scan: Scan, traits: Traits, perf: Perf) -> Reasons:
    attributes, shapes = scan.attributes, scan.walk.events.shapes
    if not attributes:
        return
    size = max(len(attribute.raw) for attribute in attributes)
    if scan.store.sections:
        if size > perf.attr_size:
            used = any(any(attribute.raw[perf.attr_size :]) for attribute in attributes)
            rest = "the rest is in use" if used else "the rest is all zeros"
            reason = f"the attributes are {size} bytes long, and it takes {perf.attr_size} ({rest})"
            yield "attribute-size", reason
        room = scan.store.header.attr_size - SECTION.least
        if size < room and RecordType.ID_INDEX in scan.counts:
            yield (
                "attribute-entry",
                "it looks for the ids right after the attribute, and misses them",
            )
        places = {shape.id_places for shape in shapes}
        alike = len({attribute["sample_id_all"] for attribute in attributes}) == len(places) == 1
        if len(shapes) > 1 and "stat" not in scan.features and not (alike and min(places)[0]):
            yield "id-position", "it needs an id at the same place in the records of every event"
    else:
        if perf.validates and any(len(attribute.raw) % 8 for attribute in attributes):
            yield "pipe", "in a pipe it needs attributes whose size is a multiple of 8"
        if scan.walk.order == "big" and len(attributes) > 1 and not perf.swaps_pipe_ids:
            yield "pipe", "it does not swap the bytes of the events' ids in a big-endian pipe"
    reading = [a["read_format"] for a in attributes if a["sample_type"] & SampleType.READ]
    if any(not format & ReadFormat.ID for format in reading):
        yield "read-format", "it needs an id beside each counter value of a sample"
    # Beyond the first member of a group, it takes a LOST count for a value and that for an id.
    unknown = ReadFormat.LOST.value & ~perf.read_bits
    lost_in_group = any(f & ReadFormat.GROUP and f & unknown for f in reading)
    if perf in traits.misparsed_by or (lost_in_group and RecordType.SAMPLE in scan.counts):
        names = ", ".join(misread(traits, perf))
        yield "sample-fields", f"it loses its place in samples, over what it does not know: {names}"


def stops_at(type: int, perf: Perf) -> bool:
    """Whether a record of this type ends its reading."""
    return not perf.knows(type) and not (perf.skips_unknown and type >= USER_TYPE_START)


def _records(scan: Scan, traits: Traits, perf: Perf) -> Reasons:
    if unknown := [type for type in sorted(scan.counts) if type and stops_at(type, perf)]:
        yield (
            "record-type",
            f"it stops at a type of record that it does not know: {_names(unknown)}",
        )
    if perf.validates and (unaligned := sorted(traits.unaligned - set(MAY_BE_UNALIGNED))):
        reason = f"it stops at a record whose size is not a multiple of 8: {_names(unaligned)}"
        yield "alignment", reason
    if RecordType.ID_INDEX in scan.counts and not scan.walk.events.index_of_id:
        yield "id-index", "it stops at ID_INDEX, since no attribute lists an id"
    if perf.loses_kernel_map and traits.kernel.unplaced:
        reason = "it crashes on kernel samples where modules have addresses, and the kernel has "
        yield "kernel-map", reason + "neither an address nor a build id"
    index = scan.features.get("auxtrace")
    if perf.needs_aux_index and index and index.dialect and CORESIGHT in traits.aux_types:
        yield (
            "aux-trace",
            f"it crashes on a CoreSight trace with {index.dialect}'s AUXTRACE feature",
        )
    if problem := aux_trace_objection(traits, perf):
        yield "aux-trace", f"it {problem}"
    elif RecordType.AUXTRACE in scan.counts and not scan.store.sections and not perf.aux_in_pipe:
        yield "pipe", "it loses its place after an AUX trace in a pipe that was saved to a file"


def aux_trace_objection(traits: Traits, perf: Perf) -> str | None:
    """What it does with a hardware trace that it cannot take in any mode."""
    traced = traits.scan and RecordType.AUXTRACE in traits.scan.counts
    if any(not 0 < type <= perf.last_aux_type for type in traits.aux_types):
        return "does not know the kind of hardware trace that AUXTRACE_INFO names"
    if traits.coresight_version > perf.last_coresight_version:
        return f"does not know version {traits.coresight_version} of CoreSight's AUXTRACE_INFO"
    mapped = traits.scan and RecordType.AUX_OUTPUT_HW_ID in traits.scan.counts
    if (
        perf.needs_trace_ids
        and traits.unformatted_trace
        and traits.coresight_cpus > 1
        and not mapped
    ):
        return "stops at an unformatted CoreSight trace of several CPUs without their trace ids"
    if traced and not traits.aux_types:
        return "stops at a hardware trace that no AUXTRACE_INFO describes"
    return None


def _tracepoints(scan: Scan, features: Mapping[str, Feature], perf: Perf) -> Reasons:
    tracing = features.get("tracing_data")
    in_records = scan.store.sections and "tracing_data" not in scan.store.sections.features
    value = tracing.value if tracing and not tracing.damage and not in_records else None
    if not value and not scan.store.sections:
        return
    formats = {f.id: f for f in value["formats"] if f.name} if value else {}
    for id in (a["config"] for a in scan.attributes if a["type"] == TYPE_TRACEPOINT):
        if id not in formats:
            yield "tracepoint", f"it finds no format for tracepoint {id} in TRACING_DATA"
            return
    unprintable = [id for id, format in formats.items() if b"print fmt:" not in format.text]
    if perf.needs_print_fmt and unprintable:
        reason = f"it can crash on the format of tracepoint {unprintable[0]}, which has no "
        yield "tracepoint", reason + "`print fmt`"


def _names(types: list[int]) -> str:
    return ", ".join(map(type_name, types[:_TYPES_NAMED])) + ", ..." * (len(types) > _TYPES_NAMED)
