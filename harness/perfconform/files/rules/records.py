"""The size of each record against its type and its attribute."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from perfconform.files.rules.dialects import stack_id_size
from perfconform.files.scan import FILE_FORMAT, UAPI, Scan, batch_rule, finding_of, in_record, sweep
from perfconform.perfdata import Record, RecordType, SampleType
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.constants import (
    BUILD_ID_MAX,
    LAST_KERNEL_TYPE,
    MISC_CPUMODE_MASK,
    MISC_MMAP_BUILD_ID,
    RECORD_HEADER_SIZE,
    USER_TYPE_START,
    flag_names,
)
from perfconform.perfdata.layouts import FIXED_SIZES, LAYOUTS, PROT_AT, TEXT_STARTS
from perfconform.results.rule import Check, Finding, Flaw, Level, Policy

LAST_CPUMODE = 5
BUILD_ID_SIZE_AT = 40

_LEAST_BODY = np.array(
    [FIXED_SIZES.get(type, TEXT_STARTS.get(type, 0)) for type in range(LAST_KERNEL_TYPE + 1)]
)
_IS_FIXED = np.array([type in FIXED_SIZES for type in range(LAST_KERNEL_TYPE + 1)])
_VARIABLE_USER_TYPES = [
    RecordType.HEADER_BUILD_ID,
    *(type for type in LAYOUTS if type >= USER_TYPE_START and type not in FIXED_SIZES),
]


@batch_rule("record.type", Level.REQUIRED, source=f"{UAPI}, perf_event_type")
def record_type(columns: Columns, scan: Scan) -> Iterator[Check]:
    """No record has type 0. Any other type, known or not, is stepped over by its size."""
    explain = partial(
        in_record, field="header.type", problem="has no type", expected="1 or more", actual=0
    )
    yield sweep(len(columns.types), columns, columns.rows(0), explain)


@batch_rule("record.aligned", Level.RECOMMENDED, source=f"{FILE_FORMAT}, PERF_RECORD_COMPRESSED2")
def record_aligned(columns: Columns, scan: Scan) -> Iterator[Check]:
    """The size of each record is a multiple of 8, except in COMPRESSED, which has no padding."""

    def explain(record: Record) -> Finding:
        problem = f"has size {record.size}, which leaves the records after it unaligned"
        return in_record(
            record, "header.size", problem, expected="a multiple of 8", actual=record.size
        )

    odd = np.flatnonzero(columns.sizes & 7)
    wrong = odd[columns.types[odd] != RecordType.COMPRESSED]
    yield sweep(len(columns.sizes), columns, wrong, explain)


@batch_rule("record.cpumode", Level.RECOMMENDED, source=f"{UAPI}, PERF_RECORD_MISC_CPUMODE_MASK")
def record_cpumode(columns: Columns, scan: Scan) -> Iterator[Check]:
    """The CPU mode in the `misc` of a kernel record is one of the six that exist."""

    def explain(record: Record) -> Finding:
        mode = record.misc & MISC_CPUMODE_MASK
        problem = f"has CPU mode {mode}"
        return in_record(
            record, "header.misc", problem, expected=f"0 to {LAST_CPUMODE}", actual=mode
        )

    wrong = np.flatnonzero(columns.kernel & (columns.misc & MISC_CPUMODE_MASK > LAST_CPUMODE))
    yield sweep(int(np.count_nonzero(columns.kernel)), columns, wrong, explain)


@batch_rule(
    "sample.layout", Level.REQUIRED, source=f"{UAPI}, PERF_RECORD_SAMPLE", policy=Policy.BY_CHANCE
)
def sample_layout(columns: Columns, scan: Scan) -> Iterator[Check]:
    """A sample holds exactly the fields that its attribute selects, and each count or size in it
    fits."""

    def explain(record: Record) -> Finding:
        bits = flag_names(SampleType, record.attribute["sample_type"] if record.attribute else 0)
        return replace(misfit(record), cause=f"the sample or its sample_type, {bits}, is wrong")

    for shape, samples, _ in columns.groups:
        spare = columns.spare(shape, samples)
        wrong = spare < 0 if shape.open_ended else (spare != 0) & (spare != stack_id_size(scan))
        yield sweep(len(samples), columns, samples[wrong], explain)


@batch_rule("record.trailer", Level.REQUIRED, source=f"{UAPI}, struct sample_id")
def record_trailer(columns: Columns, scan: Scan) -> Iterator[Check]:
    """A kernel record that is no sample holds the fields of its type and then exactly the
    sample-id trailer that its attribute selects."""
    if not scan.attributes or not len(columns.others):
        return
    rows, body = columns.others, columns.body_sizes
    types = columns.types[rows]
    least = _LEAST_BODY[types] - 8 * columns.lack_prot
    wrong = np.where(_IS_FIXED[types], body != least, body < least)
    deferred = types == RecordType.CALLCHAIN_DEFERRED
    frames = columns.counts_at(columns.starts[rows[deferred]] + 16)
    wrong[deferred] = body[deferred] != 16 + 8 * frames
    one_by_one = (types == RecordType.READ) | (types == RecordType.TEXT_POKE)
    together = ~one_by_one & (types != RecordType.NAMESPACES)
    yield sweep(int(together.sum()), columns, rows[wrong & together], _trailer_misfit)
    for record in columns.batch.select(rows[one_by_one]):
        fits = not record.damaged and not record.spare
        yield None if fits else Flaw(record.type, partial(_trailer_misfit, record), 1, record.size)


@batch_rule("record.layout", Level.REQUIRED, source="tools/lib/perf/include/perf/event.h")
def record_layout(columns: Columns, scan: Scan) -> Iterator[Check]:
    """A record that the recorder adds, of type 64 or above, has room for its fields and for all
    that its counts promise."""
    for type in columns.counts:
        if type >= USER_TYPE_START and type in FIXED_SIZES:
            rows = columns.rows(type)
            short = columns.sizes[rows] < RECORD_HEADER_SIZE + FIXED_SIZES[type]
            yield sweep(len(rows), columns, rows[short], misfit)
    for record in columns.batch.select(columns.rows(*_VARIABLE_USER_TYPES)):
        yield Flaw(record.type, partial(misfit, record), 1, record.size) if record.damaged else None


@batch_rule("mmap.build-id", Level.REQUIRED, source=f"{UAPI}, PERF_RECORD_MMAP2")
def mmap_build_id(columns: Columns, scan: Scan) -> Iterator[Check]:
    """An MMAP2 record that carries a build id says that it is at most 20 bytes long."""
    rows = columns.rows(RecordType.MMAP2)
    rows = rows[
        (columns.misc[rows] & MISC_MMAP_BUILD_ID != 0) & (columns.sizes[rows] > BUILD_ID_SIZE_AT)
    ]
    sizes = columns.words(columns.starts[rows] + BUILD_ID_SIZE_AT, 8)
    yield sweep(len(rows), columns, rows[sizes > BUILD_ID_MAX], misfit)


@batch_rule("mmap.prot", Level.REQUIRED, source=f"{UAPI}, PERF_RECORD_MMAP2")
def mmap_prot(columns: Columns, scan: Scan) -> Iterator[Check]:
    """An MMAP2 record has prot and flags before its path, which its first layout had not."""

    def explain(record: Record) -> Finding:
        return in_record(
            record,
            PROT_AT,
            "has the older layout, without prot and flags, so perf misses the start of its path",
            expected="prot and flags",
            actual="the path",
            cause="kernels from before Linux 3.16, such as RHEL 7.0's, write it so; "
            "`perfconform repair` rewrites it",
        )

    if number := columns.counts.get(RecordType.MMAP2):
        yield sweep(number, columns, columns.others[columns.lack_prot], explain)


def misfit(record: Record) -> Finding:
    """Say how a record is too short or too long for its fields."""
    if damage := record.damage:
        return replace(finding_of(damage), record=record.name)
    trailer = len(record.span("sample_id")) if record.sample_id else 0
    size = record.size - record.spare
    problem = (
        f"is {record.size} bytes long, and its fields{' and trailer' * bool(trailer)} take {size}"
    )
    return in_record(record, size - trailer, problem, expected=f"{size} bytes", actual=record.size)


def _trailer_misfit(record: Record) -> Finding:
    cause = "the trailer is missing, or is not the one that sample_type and sample_id_all select"
    return replace(misfit(record), cause=cause)
