"""How two recordings differ in the facts that a second run of the same command should repeat."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from perfconform import perfdata
from perfconform.common.text import quoted
from perfconform.perfdata import Attribute, Feature, FormatError, Record, RecordType
from perfconform.perfdata.attribute import KNOWN_SIZE
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.constants import INITIAL_NAMESPACES, flag_names, type_name
from perfconform.perfdata.features import LAST_PERF_BIT
from perfconform.perfdata.store import File, Store

Facts = dict[str, str | int]
"""By detail. The empty detail is the subject itself."""

PRESENT = "present"

BY_CHANCE = {RecordType.LOST, RecordType.THROTTLE, RecordType.UNTHROTTLE, RecordType.LOST_SAMPLES}
DESCRIBED = {
    RecordType.MMAP: ("filename", "len", "pgoff"),
    RecordType.COMM: ("comm",),
    RecordType.EXIT: (),
    RecordType.FORK: (),
    RecordType.MMAP2: ("filename", "len", "pgoff", "prot", "flags", "build_id"),
    RecordType.NAMESPACES: (),
    RecordType.KSYMBOL: ("name", "len", "ksym_type", "flags"),
    RecordType.CGROUP: ("path",),
    RecordType.THREAD_MAP: ("nr",),
    RecordType.CPU_MAP: ("data",),
    RecordType.EVENT_UPDATE: ("type", "value"),
}
"""Records that are counted, with the fields that repeat. Any other type is there or is not."""

ONLY_PRESENCE = {"event_desc", "auxtrace", "sample_time", "bpf_prog_info", "bpf_btf"}
"""Features that vary from run to run, as private ones may. EVENT_DESC repeats the attributes."""
LEFT_OUT = {"mem_free", "ratio", "wall_clock_ns", "clockid_time_ns", "pmu_name"}
"""Fields of features that vary, and the name that an entry is already listed under."""
VARYING_OPTION = re.compile(rb"(-[agNBdsTz]*[opt]|--(?:output|pid|tid)(?:=|$))(.*)", re.DOTALL)


@dataclass
class Outline:
    """Each part maps a subject, such as a feature or a record type, to its facts."""

    header: dict[str, Facts] = field(default_factory=dict)
    attributes: dict[str, Facts] = field(default_factory=dict)
    features: dict[str, Facts] = field(default_factory=dict)
    records: dict[str, Facts] = field(default_factory=dict)
    damage: dict[str, Facts] = field(default_factory=dict)


def outline(file: File, max_decompressed: int | None = None) -> Outline:
    result = Outline()

    def on_damage(damage: FormatError) -> None:
        result.damage[damage.rule] = {"": PRESENT}

    store = Store(file, on_damage, single_pass=True, max_decompressed=max_decompressed)
    with closing(store):
        walk = store.walk(on_damage, max_decompressed)
        counts, sampled = Counter[int](), set[int]()
        kinds = defaultdict[int, Counter[str]](Counter)
        for batch in store.batches(walk):
            columns = Columns(batch)
            counts.update(columns.counts)
            sampled.update(np.unique(columns.owners[columns.samples]).tolist())
            if any((columns.spare(shape, rows) < 0).any() for shape, rows, _ in columns.groups):
                result.damage["sample.layout"] = {"": PRESENT}
            for record in batch.select(columns.rows(*DESCRIBED)):
                kinds[record.type][_kind_of(record)] += 1

    result.header = {"mode": {"": store.mode}, "byte order": {"": store.header.byte_order}}
    if store.sections:
        result.header["size"] = {"": store.header.size}
        result.header["attr_size"] = {"": store.header.attr_size}
    for index, attribute in enumerate(walk.events.attributes):
        result.attributes[f"attribute {index}"] = _attribute(attribute)
    for feature in walk.features.values():
        result.features[feature.name.upper()] = _feature(feature)
    for type in sorted(set(counts) - BY_CHANCE):
        facts: Facts = {"": counts[type], **kinds[type]} if type in DESCRIBED else {"": PRESENT}
        if type == RecordType.SAMPLE and len(walk.events.attributes) > 1:
            facts |= {f"of attribute {index}": PRESENT for index in sorted(sampled) if index >= 0}
        result.records[type_name(type)] = facts
    return result


def _attribute(attribute: Attribute) -> Facts:
    facts: Facts = {"": PRESENT, **attribute.fields, "number of ids": len(attribute.ids)}
    del facts["flags"]
    facts["sample_type"] = flag_names(perfdata.SampleType, attribute["sample_type"])
    facts["read_format"] = flag_names(perfdata.ReadFormat, attribute["read_format"])
    if attribute.name is not None:
        facts["name"] = quoted(attribute.name)
    if unknown := attribute.raw[KNOWN_SIZE:].rstrip(b"\0"):
        facts["unknown fields"] = unknown.hex()
    return facts


def _feature(feature: Feature) -> Facts:
    if feature.damage:
        return {"": "damaged"}
    value = feature.value
    if value is None and not feature.size:
        return {"": "empty"}
    facts: Facts = {"": PRESENT}
    if feature.name == "cmdline":
        facts[""] = " ".join(quoted(word) for word in _without_varying_options(value))
    elif feature.name == "build_id":
        facts |= {quoted(entry["filename"]): entry["build_id"].hex() for entry in value}
    elif feature.name == "tracing_data":
        for event in value["formats"]:
            fields = b"; ".join(b"%s at %d" % (f.declaration, f.offset) for f in event.fields)
            facts[quoted(event.system + b":" + (event.name or b""))] = quoted(fields)
    elif feature.bit <= LAST_PERF_BIT and feature.name not in ONLY_PRESENCE:
        facts |= _flattened("", value)
    return facts


def _without_varying_options(words: Sequence[bytes]) -> Iterator[bytes]:
    """A command line without the output's name, or the numbers of the tasks to attach to."""
    rest = iter(words)
    for word in rest:
        if word == b"--":
            yield from (word, *rest)
        elif match := VARYING_OPTION.fullmatch(word):
            option = match[1].rstrip(b"=")
            if not match[2]:
                next(rest, None)
            if option not in (b"-o", b"--output"):
                yield from (option, b"...")
        else:
            yield word


def _flattened(path: str, value: object) -> Iterator[tuple[str, str | int]]:
    if isinstance(value, dict):
        for name, item in value.items():
            if name not in LEFT_OUT:
                yield from _flattened(f"{path}.{name}".lstrip("."), item)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            pmu = item.get("pmu_name") if isinstance(item, dict) else None
            yield from _flattened(f"{path}[{quoted(pmu) if pmu else index}]", item)
    elif isinstance(value, bytes):
        yield path, quoted(value)
    else:
        yield path, value if isinstance(value, int) else str(value)


def _kind_of(record: Record) -> str:
    """What a record says, in words that are the same for its twin in another run."""
    if record.damaged:
        return "damaged"
    fields = {n: record[n] for n in DESCRIBED[RecordType(record.type)] if n in record.fields}
    if fields.get("filename", b"").startswith((b"[", b"//")):
        # Anonymous memory grows as it likes, and its pgoff is an address.
        del fields["len"], fields["pgoff"]
    words = [f"{name}={_word(name, value)}" for name, value in fields.items()]
    if record.type == RecordType.NAMESPACES:
        words = [_namespaces(record["link_info"])]
    if "tid" in record.fields and record["tid"] not in (record["pid"], 0):
        words.append("thread")
    words.append(f"misc={record.misc:#x}")
    if record.time == 0:
        words.append("synthesized")
    return " ".join(words)


def _word(name: str, value: object) -> str:
    if isinstance(value, bytes):
        return value.hex() if name == "build_id" else quoted(value)
    return hex(value) if isinstance(value, int) and name != "nr" else str(value)


def _namespaces(slots: Sequence[dict[str, int]]) -> str:
    """The number of any namespace but an initial one is whatever was free at the time."""
    names = (INITIAL_NAMESPACES.get(s["ino"], "other" if s["ino"] else "empty") for s in slots)
    return "slots=" + ",".join(names)


@dataclass(frozen=True)
class Difference:
    part: str
    """`header`, `attributes`, `features`, `records` or `damage`."""
    subject: str
    detail: str
    a: str | int | None
    b: str | int | None
    """None where a file has no such thing."""


def differences(a: Outline, b: Outline) -> list[Difference]:
    found: list[Difference] = []
    for part in vars(a):
        ours, theirs = getattr(a, part), getattr(b, part)
        for subject in ours | theirs:
            found += _compare(part, subject, ours.get(subject, {}), theirs.get(subject, {}))
    return found


def _compare(part: str, subject: str, a: Facts, b: Facts) -> Iterator[Difference]:
    if not a or not b:
        details = [""]
    elif subject == "BUILD_ID":
        # Which files get a build id depends on where the samples fell.
        details = [detail for detail in a if detail in b]
    else:
        details = list(a | b)
    for detail in details:
        values = a.get(detail), b.get(detail)
        if any(isinstance(value, int) for value in values) and part == "records":
            values = values[0] or 0, values[1] or 0
        if values[0] != values[1]:
            yield Difference(part, subject, detail, *values)
