"""The ids and CPU numbers that records carry, against what the file declares."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np

from perfconform.files.scan import FILE_FORMAT, UAPI, Scan, batch_rule, in_record, sweep
from perfconform.perfdata import Record, RecordType
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.excerpt import show
from perfconform.results.rule import Check, Finding, Flaw, Level

ANY_CPU = 0xFFFFFFFF


@batch_rule("id.resolves", Level.REQUIRED, source=f"{FILE_FORMAT}, ID vs IDENTIFIER")
def id_resolves(columns: Columns, scan: Scan) -> Iterator[Check]:
    """The id in a sample or a trailer is one that an attribute lists, or 0 in a trailer, where it
    marks a synthesized record."""
    if not _lists_ids(scan):
        return

    def explain(record: Record) -> Finding:
        first = scan.walk.events.shapes[0]
        sample = record.type == RecordType.SAMPLE
        at = first.id_from_start if sample else record.size - first.id_from_end
        return _unknown(
            record, at, int.from_bytes(record.raw[at : at + 8], columns.batch.order), scan
        )

    ids, present = columns.ids
    if not present.any():
        return
    wrong = np.flatnonzero(present & (columns.owners < 0) & (columns.samples | (ids != 0)))
    yield sweep(int(np.count_nonzero(present)), columns, wrong, explain, ids[wrong])


@batch_rule("id.agrees", Level.REQUIRED, source=f"{UAPI}, PERF_SAMPLE_IDENTIFIER")
def id_agrees(columns: Columns, scan: Scan) -> Iterator[Check]:
    """A record that has both `id` and `identifier` has the same number in them."""

    def explain(record: Record) -> Finding:
        places = _position(record, "id"), _position(record, "identifier")
        id, identifier = (
            int.from_bytes(record.raw[at : at + 8], columns.batch.order) for at in places
        )
        problem = f"has id {id} and identifier {identifier}"
        return in_record(record, places[0], problem, expected=identifier, actual=id)

    if columns.selects("id", "identifier"):
        (ids, has_id), (identifiers, has_identifier) = map(columns.column, ("id", "identifier"))
        both = has_id & has_identifier
        wrong = np.flatnonzero(both & (ids != identifiers))
        yield sweep(int(both.sum()), columns, wrong, explain, ids[wrong])


@batch_rule("id.referenced", Level.REQUIRED, source=f"{FILE_FORMAT}, PERF_RECORD_ID_INDEX")
def id_referenced(columns: Columns, scan: Scan) -> Iterator[Check]:
    """Each id in an ID_INDEX or EVENT_UPDATE record, or beside a counter value in a sample, is one
    that an attribute lists."""
    known = scan.walk.events.index_of_id
    if not _lists_ids(scan):
        return

    def unknown_ids(record: Record) -> Iterator[tuple[str, int]]:
        return ((field, id) for field, id in _references(record) if id not in known)

    def explain(record: Record) -> Finding:
        return _unknown(record, *next(unknown_ids(record)), scan)

    for record in columns.batch.select(columns.rows(RecordType.ID_INDEX, RecordType.EVENT_UPDATE)):
        if not record.damaged:
            unknown = next(unknown_ids(record), None)
            yield unknown and Flaw(record.type, partial(explain, record), variant=unknown)
    for shape, samples, _ in columns.groups:
        rows, ids = columns.counter_ids(shape, samples)
        if len(rows):
            yield sweep(len(rows), columns, np.unique(rows[columns.owners_of(ids) < 0]), explain)


@batch_rule("cpu.exists", Level.RECOMMENDED, source=f"{FILE_FORMAT}, HEADER_NRCPUS")
def cpu_exists(columns: Columns, scan: Scan) -> Iterator[Check]:
    """The CPU in a sample or a trailer is below the number of CPUs that NRCPUS gives."""
    nrcpus = scan.value_of("nrcpus")
    if not nrcpus or not columns.selects("cpu"):
        return
    cpus = max(nrcpus.values())

    def explain(record: Record) -> Finding:
        at = _position(record, "cpu")
        cpu = int.from_bytes(record.raw[at : at + 4], columns.batch.order)
        return in_record(record, at, f"is from CPU {cpu}", expected=f"below {cpus}", actual=cpu)

    numbers, present = columns.column("cpu", 32)
    wrong = np.flatnonzero(present & (numbers >= cpus) & (numbers != ANY_CPU))
    yield sweep(int(np.count_nonzero(present)), columns, wrong, explain, numbers[wrong])


def _lists_ids(scan: Scan) -> bool:
    """A lone attribute needs no ids, and some recorders give it none."""
    return bool(scan.walk.events.index_of_id) or len(scan.attributes) > 1


def _position(record: Record, field: str) -> int:
    return record.span(field if record.type == RecordType.SAMPLE else f"sample_id.{field}").start


def _references(record: Record) -> Iterator[tuple[str, int]]:
    if record.type == RecordType.EVENT_UPDATE:
        yield "id", record["id"]
    elif record.type == RecordType.ID_INDEX:
        yield from ((f"entries[{i}].id", e["id"]) for i, e in enumerate(record["entries"]))
    elif "cntr" in (values := record["values"]):
        yield from ((f"values.cntr[{i}].id", e["id"]) for i, e in enumerate(values["cntr"]))
    else:
        yield "values.id", values["id"]


def _unknown(record: Record, field: str | int, id: int, scan: Scan) -> Finding:
    known = list(islice(scan.walk.events.index_of_id, 9))
    problem = f"has id {id}, which no attribute lists"
    return in_record(record, field, problem, expected=f"one of {show(known)}", actual=id)
