"""The contents of feature sections, alone and against the rest of the file."""

from collections.abc import Iterator
from dataclasses import replace

from perfconform.files.rules.feature_values import is_known_oddity, refusal
from perfconform.files.rules.layout import containers
from perfconform.files.scan import FILE_FORMAT, Scan, finding_of, in_attribute, in_feature
from perfconform.perfdata import Attribute, Feature, Place, RecordType
from perfconform.perfdata.constants import TYPE_TRACEPOINT
from perfconform.perfdata.excerpt import show
from perfconform.perfdata.features import FEATURES, dialects
from perfconform.perfdata.header import FEATURES_AT
from perfconform.results.rule import Bulk, Check, Finding, Level, rule

SOURCE = f"{FILE_FORMAT}, Flags section"
ZSTD = 1


@rule("feature.layout", Level.REQUIRED, source=SOURCE)
def feature_layout(scan: Scan) -> Iterator[Check]:
    """Each known feature holds its fields, all that its counts promise, and strings that end with
    a NUL. It may be longer."""
    for feature in scan.features.values():
        if feature.bit in FEATURES and feature.name != "build_id":
            yield finding_of(damage) if (damage := feature.damage) else None


@rule("feature.build-id", Level.REQUIRED, source=f"{FILE_FORMAT}, HEADER_BUILD_ID")
def feature_build_id(scan: Scan) -> Iterator[Check]:
    """The BUILD_ID feature is filled by whole entries, each with a build id of at most 20 bytes
    and a file name that ends with a NUL."""
    if feature := scan.features.get("build_id"):
        yield finding_of(damage) if (damage := feature.damage) else Bulk(len(feature.value))


@rule("feature.not-empty", Level.RECOMMENDED, source=SOURCE)
def feature_not_empty(scan: Scan) -> Iterator[Check]:
    """A feature that must hold a string, a number or a count does not have size 0."""
    for feature in scan.features.values():
        if feature.size or feature.value is not None or _is_impossible(feature, scan):
            yield None
        else:
            yield _in(feature, "has size 0", "its contents, or its bit clear", "0 bytes")


@rule("feature.event-desc", Level.REQUIRED, source=f"{FILE_FORMAT}, HEADER_EVENT_DESC")
def feature_event_desc(scan: Scan) -> Iterator[Check]:
    """EVENT_DESC describes the file's attributes: as many, with the same ids, type, config and
    sample_type."""
    events = scan.value_of("event_desc")
    if events is None or not scan.attributes:
        return
    feature = scan.features["event_desc"]
    if len(events) != len(scan.attributes):
        yield _in(feature, "lists another number of events", len(scan.attributes), len(events))
        return
    owners = scan.walk.events.index_of_id
    for index, event in enumerate(events):
        attribute = scan.attributes[owners.get(event.ids[0], index) if event.ids else index]
        yield _disagreement(event, attribute)


@rule("feature.references", Level.REQUIRED, source=SOURCE)
def feature_references(scan: Scan) -> Iterator[Check]:
    """Each group in GROUP_DESC is made of attributes that exist, and each entry of the AUXTRACE
    index points at an AUXTRACE record."""
    events = len(scan.attributes)
    for group in scan.value_of("group_desc") or ():
        first, end = group["leader_idx"], group["leader_idx"] + group["nr_members"]
        problem = f"has a group of {group['nr_members']} attributes from number {first}"
        if events and not first < end <= events:
            members = f"members among 0 to {events - 1}", f"{first} to {end - 1}"
            yield _in(scan.features["group_desc"], problem, *members)
        else:
            yield None
    # The offsets mean nothing in a stream, and simpleperf's are into the decompressed data.
    if scan.store.sections and not containers(scan):
        for entry in scan.value_of("auxtrace") or ():
            word = scan.store.read(Place(entry["file_offset"]), 4)
            type = int.from_bytes(word, scan.store.header.byte_order)
            problem = f"points at {entry['file_offset']:#x}, where no AUXTRACE record is"
            wrong = type != RecordType.AUXTRACE
            yield _in(scan.features["auxtrace"], problem, "type 71", type) if wrong else None


@rule("feature.version", Level.REQUIRED, source=SOURCE)
def feature_version(scan: Scan) -> Iterator[Check]:
    """CACHE, MEM_TOPOLOGY and CLOCK_DATA are in version 1, without which perf refuses the file."""
    for name in "cache", "mem_topology", "clock_data":
        if value := scan.value_of(name):
            version = value["version"]
            problem = f"is in version {version}"
            yield None if version == 1 else _in(scan.features[name], problem, 1, version)


@rule("feature.cpu-domains", Level.REQUIRED, source=f"{FILE_FORMAT}, HEADER_CPU_DOMAIN_INFO")
def feature_cpu_domains(scan: Scan) -> Iterator[Check]:
    """CPU_DOMAIN_INFO lists each CPU once, and only those that NRCPUS has, and for each CPU each
    domain once, numbered below max_sched_domains."""
    info, nrcpus = scan.value_of("cpu_domain_info"), scan.value_of("nrcpus")
    if not info or not nrcpus:
        return
    lists = [("CPU", [cpu["cpu"] for cpu in info["cpus"]], nrcpus["nr_cpus_available"])]
    for cpu in info["cpus"]:
        lists.append(("domain", [d["domain"] for d in cpu["domains"]], info["max_sched_domains"]))
    for what, numbers, limit in lists:
        sound = len(set(numbers)) == len(numbers) and all(number < limit for number in numbers)
        values = f"lists an impossible {what}", f"different numbers below {limit}", show(numbers)
        yield None if sound else _in(scan.features["cpu_domain_info"], *values)


@rule("feature.plausible", Level.RECOMMENDED, source=SOURCE)
def feature_plausible(scan: Scan) -> Iterator[Check]:
    """NRCPUS has at least one CPU online and no more than are available, and SAMPLE_TIME does not
    end before it starts."""
    if cpus := scan.value_of("nrcpus"):
        available, online = cpus.values()
        problem = f"has {online} of {available} CPUs online"
        wrong = not 0 < online <= available and not _is_impossible(scan.features["nrcpus"], scan)
        yield _in(scan.features["nrcpus"], problem, f"1 to {available}", online) if wrong else None
    if times := scan.value_of("sample_time"):
        first, last = times.values()
        values = "ends before it starts", f"{first} or later", last
        yield _in(scan.features["sample_time"], *values) if last < first else None


@rule(
    "feature.tracepoints",
    Level.RECOMMENDED,
    source="tools/perf/util/header.c, evsel__prepare_tracepoint_event",
)
def feature_tracepoints(scan: Scan) -> Iterator[Check]:
    """TRACING_DATA has the format of each tracepoint that is sampled."""
    tracing = scan.value_of("tracing_data")
    if RecordType.SAMPLE not in scan.counts or not (tracing or scan.lacks("tracing_data")):
        return
    known = {format.id for format in tracing["formats"]} if tracing else set()
    for index, attribute in enumerate(scan.attributes):
        if attribute["type"] != TYPE_TRACEPOINT:
            continue
        if (id := attribute["config"]) in known:
            yield None
        else:
            private = RecordType.SIMPLEPERF_TRACING_DATA in scan.counts
            message = (
                f"attribute {index} records tracepoint {id}, whose format is not in TRACING_DATA"
            )
            finding = in_attribute(attribute, "config", message, f"a format with ID {id}", "none")
            cause = "simpleperf keeps formats in a record of its own"
            yield replace(finding, cause=cause) if private else finding


@rule("compressed.declared", Level.REQUIRED, source=f"{FILE_FORMAT}, HEADER_COMPRESSED")
def compressed_declared(scan: Scan) -> Iterator[Check]:
    """A file with compressed records has the COMPRESSED feature, and it says zstd.

    simpleperf's dialect has no such feature.
    """
    if not containers(scan) or "simpleperf" in dialects(scan.features):
        return
    declared = scan.value_of("compressed")
    if scan.lacks("compressed"):
        header = scan.store.header
        at = FEATURES_AT if scan.store.sections else header.size
        message = "there are compressed records, and no COMPRESSED feature"
        yield Finding(message, at, "feature 27", "none", excerpt=header.excerpt(at))
    elif declared and declared["type"] != ZSTD:
        yield _in(scan.features["compressed"], "names another method", "type 1", declared["type"])
    else:
        yield None


@rule(
    "compressed.buffer",
    Level.REQUIRED,
    source="tools/perf/util/tool.c, perf_session__process_compressed_event",
)
def compressed_buffer(scan: Scan) -> Iterator[Check]:
    """No compressed record expands to more than the mmap_len of the COMPRESSED feature, which is
    the size of the buffer that perf gives it."""
    feature = scan.features.get("compressed")
    # How far a record expands is not known if the decompression limit stopped it.
    if not feature or feature.damage or not scan.walk.fullest or not scan.whole:
        return
    size, record = scan.walk.fullest
    room = feature.value["mmap_len"] if feature.value else 0
    problem = f"promises that {room} bytes hold any compressed record, but the {record} "
    problem += f"expands to {size}, so perf loses records"
    yield _in(feature, problem, f"an mmap_len of at least {size}", room) if size > room else None


def _is_impossible(feature: Feature, scan: Scan) -> bool:
    """Then it is the finding of a required rule."""
    return bool(refusal(feature, scan.features)) and not is_known_oddity(feature, scan.features)


def _in(feature: Feature, problem: str, expected: object, actual: object) -> Finding:
    message = f"the {feature.name.upper()} feature {problem}"
    return in_feature(feature, message, expected, actual)


def _disagreement(event: Attribute, attribute: Attribute) -> Finding | None:
    pairs: dict[str, tuple[object, object]] = {
        name: (attribute[name], event[name]) for name in ("type", "config", "sample_type")
    }
    if event.ids and attribute.ids:
        pairs["ids"] = sorted(attribute.ids), sorted(event.ids)
    for name, (expected, actual) in pairs.items():
        if expected != actual:
            field = "type" if name == "ids" else name
            message = f"event {show(event.name)} in EVENT_DESC differs in {name} from the "
            message += f"attribute at {attribute.offset:#x}"
            return in_attribute(event, field, message, show(expected), show(actual))
    return None
