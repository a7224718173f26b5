"""The names and paths at the end of MMAP, MMAP2, COMM, KSYMBOL and CGROUP records."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from perfconform.files.rules.records import misfit
from perfconform.files.scan import UAPI, Scan, batch_rule, in_record, sweep
from perfconform.perfdata import Record
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.constants import RECORD_HEADER_SIZE
from perfconform.perfdata.excerpt import show
from perfconform.perfdata.layouts import TEXT_STARTS
from perfconform.results.rule import Check, Finding, Level


@batch_rule("string.terminated", Level.REQUIRED, source=f"{UAPI}, perf_event_type")
def string_terminated(columns: Columns, scan: Scan) -> Iterator[Check]:
    """The name or path in a kernel record ends with a NUL before the sample-id trailer."""

    def explain(record: Record) -> Finding:
        cause = "the NUL is missing, or the trailer is" if record.sample_id else None
        return replace(misfit(record), cause=cause)

    texts = columns.texts
    yield sweep(len(texts.rows), columns, texts.rows[~texts.terminated], explain)


@batch_rule(
    "string.padding", Level.RECOMMENDED, source="kernel/events/core.c, perf_event_mmap_event"
)
def string_padding(columns: Columns, scan: Scan) -> Iterator[Check]:
    """After the NUL that ends a record's name or path, the bytes up to the sample-id trailer are
    zero, as the kernel's are."""

    def explain(record: Record) -> Finding:
        start = RECORD_HEADER_SIZE + TEXT_STARTS[record.type] - 8 * record.lacks_prot
        end = record.span("sample_id").start if record.sample_id else record.size
        text, _, padding = record.raw[start:end].partition(b"\0")
        return in_record(
            record,
            end - len(padding.lstrip(b"\0")),
            f"has stale bytes after {show(text)}",
            expected="zeros",
            actual=padding[:16].hex(" "),
            cause="the recorder reuses a buffer without clearing it",
        )

    texts = columns.texts
    wrong = np.flatnonzero(texts.stale)
    yield sweep(len(texts.rows), columns, texts.rows[wrong], explain, texts.hashes(wrong))
