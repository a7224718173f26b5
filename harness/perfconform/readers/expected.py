"""What one reader should make of one fixture, given its traits and the format that it speaks."""

import sys
from collections import Counter
from collections.abc import Iterator

from perfconform.readers.compare import time_of
from perfconform.readers.fixtures import Fixture
from perfconform.readers.protocol import FORMATS, Declaration, Line, Trait

FIRST_CONTEXT_MARKER = 2**64 - 4095
CONTEXT_USER_DEFERRED = 2**64 - 640
PIPE_HEADER_SIZE = 16
ATTRIBUTE_FREQ = 1 << 10


def excluding_traits(fixture: Fixture) -> set[Trait]:
    """A reader with any of these is to refuse this valid fixture."""
    is_directory = fixture.path.is_dir()
    with (fixture.path / "data" if is_directory else fixture.path).open("rb") as file:
        magic, header_size = file.read(8), file.read(8)
    is_little = magic == b"PERFILE2"
    counts = [name for line in fixture.lines if line["kind"] == "counts" for name in line]
    holds = {
        Trait.NO_DIRECTORIES: is_directory,
        Trait.NO_PIPES: header_size
        == PIPE_HEADER_SIZE.to_bytes(8, "little" if is_little else "big"),
        Trait.NO_COMPRESSION: any(name.startswith("COMPRESSED") for name in counts),
        Trait.NO_OTHER_BYTE_ORDER: is_little != (sys.byteorder == "little"),
    }
    return {trait for trait, held in holds.items() if held}


def expected_lines(fixture: Fixture, declaration: Declaration) -> list[Line]:
    samples = [line for line in fixture.lines if line["kind"] == "SAMPLE"]
    others = [
        _counts_in_format(line, declaration.format) if line["kind"] == "counts" else line
        for line in fixture.lines
        if line["kind"] != "SAMPLE"
    ]
    events = [line for line in others if line["kind"] == "event"]
    if Trait.SAMPLE_PER_COUNTER in declaration.traits:
        samples = list(_one_for_each_counter(samples, events))
    if Trait.NO_CONTEXT_MARKERS in declaration.traits:
        samples = list(_with_frames_only(samples, others))
    lines = [*others, *samples]
    for kind in declaration.fields.keys() & {"by_event", "by_thread"}:
        lines += (_as_total(kind, sample, events[sample["event"]]) for sample in samples)
    return lines


def _as_total(kind: str, sample: Line, event: Line) -> Line:
    """A sample that holds no period, as under `record -c`, has that of its event."""
    is_fixed = event["sample_period"] and not event["flags"] & ATTRIBUTE_FREQ
    period = {"period": event["sample_period"]} if is_fixed else {}
    return event | period | sample | {"kind": kind, "samples": 1}


def _counts_in_format(counts: Line, format: int) -> Line:
    """A type that came after the reader's format is `unknown` to it."""
    known = Counter[str]()
    for name in counts.keys() - {"kind"}:
        known[name if name in FORMATS[format]["counts"] else "unknown"] += counts[name]
    return {"kind": "counts", **known}


def _one_for_each_counter(samples: list[Line], events: list[Line]) -> Iterator[Line]:
    """Each counter that has grown since it was last read gives a sample, of that period."""
    event_of = {id: event["index"] for event in events for id in event["ids"]}
    last = Counter[int]()
    for sample in sorted(samples, key=time_of):
        counters = [value for value in sample.get("read", {}).get("values", ()) if "id" in value]
        if not counters:
            yield sample
        for counter in counters:
            id, growth = counter["id"], counter["value"] - last[counter["id"]]
            last[id] = counter["value"]
            if growth:
                yield sample | {"event": event_of[id], "id": id, "period": growth}


def _with_frames_only(samples: list[Line], others: list[Line]) -> Iterator[Line]:
    """A cookie means nothing without its marker, so the deferred frames stand in its place."""
    deferred = {o["cookie"]: o["ips"] for o in others if o["kind"] == "CALLCHAIN_DEFERRED"}
    for sample in samples:
        if chain := sample.get("callchain"):
            if chain[-2:-1] == [CONTEXT_USER_DEFERRED]:
                chain = chain[:-1] + deferred.get(chain[-1], [])
            yield sample | {"callchain": [ip for ip in chain if ip < FIRST_CONTEXT_MARKER]}
        else:
            yield sample
