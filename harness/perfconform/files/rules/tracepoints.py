"""The formats of tracepoints, and the raw data of their samples against them."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from perfconform.files.scan import Scan, batch_rule, in_feature, in_record, sweep
from perfconform.perfdata import EventField, EventFormat, Record
from perfconform.perfdata.chains import Indexes
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.constants import TYPE_TRACEPOINT
from perfconform.perfdata.excerpt import show
from perfconform.results.rule import Check, Finding, Level, rule

SOURCE = "Documentation/trace/events.rst, Event formats"


@rule("feature.tracepoint-format", Level.REQUIRED, source=SOURCE)
def tracepoint_format(scan: Scan) -> Iterator[Check]:
    """Each format in TRACING_DATA gives its tracepoint's name and ID."""
    for format in _formats(scan):
        if format.name and format.id is not None:
            yield None
        else:
            lacks = "ID" if format.name else "name"
            message = f"a format of the system {show(format.system)} in TRACING_DATA has no {lacks}"
            feature = scan.features["tracing_data"]
            yield in_feature(feature, message, f'a line "{lacks}: ..."', show(format.text))


@batch_rule("sample.raw", Level.REQUIRED, source=SOURCE)
def sample_raw(columns: Columns, scan: Scan) -> Iterator[Check]:
    """The raw data of a tracepoint's sample holds each field of its format, and all that a
    __data_loc or __rel_loc field points to."""
    if not columns.selects("raw"):
        return
    formats = {format.id: format for format in _formats(scan)}
    for shape, samples, _ in columns.groups:
        if not formats or "raw" not in shape.sample:
            continue
        samples = samples[columns.spare(shape, samples) >= 0]
        owners = np.maximum(columns.owners[samples], 0)
        for index in np.flatnonzero(np.bincount(owners)).tolist():
            attribute = scan.attributes[index]
            format = formats.get(attribute["config"])
            if format and format.fields and attribute["type"] == TYPE_TRACEPOINT:
                rows = samples[owners == index]
                at = columns.start_of("raw", shape, rows)
                short = _room_needed(columns, format, at + 4) > columns.counts_at(at, 32)
                explain = partial(_explain, columns, format)
                yield sweep(len(rows), columns, rows[short], explain)


def _formats(scan: Scan) -> list[EventFormat]:
    tracing = scan.value_of("tracing_data")
    return tracing["formats"] if tracing else []


def _room_needed(columns: Columns, format: EventFormat, starts: Indexes) -> Indexes:
    """How many bytes the raw data at each of `starts` must have."""
    needed = np.full(len(starts), max(field.offset + field.size for field in format.fields))
    for field in filter(_points_elsewhere, format.fields):
        locations = columns.words(starts + field.offset, 32).astype(np.intp)
        needed = np.maximum(needed, _pointed_end(field, locations))
    return needed


def _points_elsewhere(field: EventField) -> bool:
    return field.size == 4 and field.declaration.lstrip().startswith((b"__data_loc", b"__rel_loc"))


def _pointed_end(field: EventField, locations: Indexes) -> Indexes:
    """A location has a length in its high half, and an offset in its low one."""
    base = field.offset + field.size if field.declaration.lstrip().startswith(b"__rel") else 0
    lengths = locations >> 16
    return np.where(lengths > 0, base + (locations & 0xFFFF) + lengths, 0)


def _explain(columns: Columns, format: EventFormat, record: Record) -> Finding:
    raw = record["raw"]

    def end_of(field: EventField) -> int:
        end = field.offset + field.size
        if end > len(raw) or not _points_elsewhere(field):
            return end
        location = int.from_bytes(raw[field.offset : end], columns.batch.order)
        return int(_pointed_end(field, np.array(location)))

    field = next(field for field in format.fields if end_of(field) > len(raw))
    return in_record(
        record,
        "raw",
        f"has {len(raw)} bytes of raw data, which end before the field {show(field.name)} does",
        expected=f"at least {end_of(field)} bytes",
        actual=len(raw),
        cause=f"the format of {show(format.name or b'')} is not that of the kernel that wrote it",
    )
