"""The trace that a recording should become, from what the harness's reader finds in it."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from perfconform import perfdata
from perfconform.converters.trace import Clock, Expected, ExpectedTrace
from perfconform.converters.tracepoints import Field, Order, text, tracepoint_fields
from perfconform.perfdata import Attribute, Record, Recording, RecordType
from perfconform.perfdata.constants import NAMESPACE_SLOTS

NANOSECONDS = 10**9
TRACEPOINT = 2
BPF_OUTPUT = 1, 10
"""The attribute's type and config."""
FIRST_MARKER = 2**64 - 4095
"""In a call chain, a value from here up is no address."""

_USER_DEFERRED = 2**64 - 640
_SAMPLE_FIELDS = {
    "ip": "u64 hex",
    "tid": "s32",
    "pid": "s32",
    "id": "u64",
    "stream_id": "u64",
    "period": "u64",
    "weight": "u64",
    "data_src": "u64",
    "transaction": "u64",
}
_THREAD = {"pid": "u32", "tid": "u32"}
_TASK = {"pid": "u32", "ppid": "u32", "tid": "u32", "ptid": "u32", "time": "u64"}
_MAP = _THREAD | {"start": "u64 hex", "filename": "string"}
_NON_SAMPLES: dict[int, dict[str, str]] = {
    RecordType.COMM: _THREAD | {"comm": "string"},
    RecordType.FORK: _TASK,
    RecordType.EXIT: _TASK,
    RecordType.MMAP: _MAP,
    RecordType.MMAP2: _MAP,
    RecordType.NAMESPACES: _THREAD | {"nr_namespaces": "u64"},
}
_FROM_FEATURES = {
    "host": "hostname",
    "release": "osrelease",
    "version": "version",
    "machine": "arch",
}


class Sampled(NamedTuple):
    record: Record
    attribute: Attribute
    fields: dict[str, Any]


def expected_trace(path: Path, options: Collection[str]) -> ExpectedTrace:
    types = {*_NON_SAMPLES} if "--all" in options else set()
    if "--namespaces" not in options:
        types.discard(RecordType.NAMESPACES)
    with perfdata.open(path) as recording:
        wanted = recording.records(RecordType.SAMPLE, RecordType.CALLCHAIN_DEFERRED, *types)
        records = sorted(wanted, key=lambda record: record.time or 0)
        events = [_sample(recording, *sampled) for sampled in samples_of(recording, records)]
        events += (_non_sample(record) for record in records if record.type in types)
        events.sort(key=lambda event: event.time)
        features = recording.features
        environment = {
            key: text(features[name].value)
            for key, name in _FROM_FEATURES.items()
            if name in features
        }
        offset = 0
        if "--tod" in options:
            clock = features["clock_data"].value
            offset = clock["wall_clock_ns"] - clock["clockid_time_ns"]
    environment |= {"sysname": "Linux", "domain": "kernel", "tracer_name": "perf"}
    return ExpectedTrace(events, environment, Clock(NANOSECONDS, offset))


def has_losses(path: Path) -> bool:
    with perfdata.open(path) as recording:
        return any(r["lost"] for r in recording.records(RecordType.LOST, RecordType.LOST_SAMPLES))


def samples_of(recording: Recording, records: Sequence[Record]) -> Iterator[Sampled]:
    """`records` are in time order. One that reads counters is a sample of each that has counted."""
    owners = {id: attribute for attribute in recording.attributes for id in attribute.ids}
    deferred = {
        (record["cookie"], record.sample_id.get("tid")): record["ips"]
        for record in records
        if record.type == RecordType.CALLCHAIN_DEFERRED
    }
    last_values: dict[tuple[int, int | None], int] = {}
    for record in (record for record in records if record.type == RecordType.SAMPLE):
        sample, attribute = dict(record.fields), record.attribute
        assert attribute
        if "identifier" in sample:
            sample.setdefault("id", sample["identifier"])
        if _USER_DEFERRED in (chain := sample.get("callchain", ()))[-2:-1]:
            sample["callchain"] = *chain[:-1], *deferred[chain[-1], sample.get("tid")]
        if "values" not in sample:
            yield Sampled(record, attribute, sample)
            continue
        for counter in sample["values"].get("cntr", [sample["values"]]):
            # An inherited counter has one id in all threads, and counts each of them apart.
            id, value = counter["id"], counter["value"]
            key = id, sample.get("tid") if attribute["inherit"] else None
            last, last_values[key] = last_values.get(key, 0), value
            # One that has fallen was reset, and has counted from 0 since.
            if change := value - last if value >= last else value:
                own = {"id": id, "period": change}
                changed = sample | {name: own[name] for name in own.keys() & sample.keys()}
                yield Sampled(record, owners[id], changed)


def _sample(
    recording: Recording, record: Record, attribute: Attribute, sample: dict[str, Any]
) -> Expected:
    order: Order = recording.header.byte_order
    fields: list[Field] = [
        (f"perf_{name}", type, sample[name])
        for name, type in _SAMPLE_FIELDS.items()
        if isinstance(sample.get(name), int)
    ]
    if "callchain" in sample:
        chain = tuple(sample["callchain"])
        fields += ("perf_callchain_size", "u32", len(chain)), ("perf_callchain", "u64 hex[]", chain)
    if attribute["type"] == TRACEPOINT:
        taken = {name for name, _, _ in fields}
        fields += tracepoint_fields(recording, attribute, sample["raw"], taken)
    if (attribute["type"], attribute["config"]) == BPF_OUTPUT:
        raw = sample["raw"]
        words = tuple(int.from_bytes(raw[at : at + 4], order) for at in range(0, len(raw) - 3, 4))
        fields += ("raw_len", "u32", len(words)), ("raw_data", "u32 hex[]", words)
    return _event(text(attribute.name or b""), record, sample.get("cpu", 0), fields)


def _non_sample(record: Record) -> Expected:
    fields: list[Field] = []
    for name, type in _NON_SAMPLES[record.type].items():
        value = record["addr" if name == "start" else name]
        if type == "u32":
            value %= 2**32
        fields.append((name, type, text(value) if type == "string" else value))
    if record.type == RecordType.NAMESPACES:
        for slot, link in zip(NAMESPACE_SLOTS, record["link_info"], strict=True):
            fields += (f"{slot}_dev", "u64", link["dev"]), (f"{slot}_ino", "u64", link["ino"])
    return _event(f"perf_{record.name.lower()}", record, 0, fields)


def _event(name: str, record: Record, cpu: int, fields: list[Field]) -> Expected:
    return Expected(
        name,
        record.time or 0,
        cpu,
        fields={name: value for name, _, value in fields},
        types=tuple((name, type) for name, type, _ in fields),
        is_sample=record.type == RecordType.SAMPLE,
        offset=record.offset,
    )
