"""Layouts of simpleperf and hiperf that this reader follows, and perf does not."""

from collections.abc import Iterator
from dataclasses import replace

from perfconform.files.scan import FILE_FORMAT, UAPI, Scan, batch_rule, in_feature, in_record, sweep
from perfconform.perfdata import Record, RecordType
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.framing import holds_payload
from perfconform.results.rule import Check, Finding, Level, rule


def stack_id_size(scan: Scan) -> int:
    """With a table of call chains, hiperf ends each sample with its index into that table."""
    return 8 if "hiperf_stack_table" in scan.features else 0


@batch_rule("dialect.sample", Level.RECOMMENDED, source=f"{UAPI}, PERF_RECORD_SAMPLE")
def dialect_sample(columns: Columns, scan: Scan) -> Iterator[Check]:
    """A sample has its call chain in itself, not in hiperf's table of stacks."""

    def explain(record: Record) -> Finding:
        size = record.size - record.spare
        problem = "ends with a stack id of hiperf's, which sample_type does not announce"
        return in_record(record, size, problem, expected=f"{size} bytes", actual=record.size)

    if extra := stack_id_size(scan):
        for shape, samples, _ in columns.groups:
            yield sweep(
                len(samples), columns, samples[columns.spare(shape, samples) == extra], explain
            )


@batch_rule(
    "dialect.tracing-data",
    Level.RECOMMENDED,
    source="tools/perf/util/header.c, perf_event__process_tracing_data",
)
def dialect_tracing_data(columns: Columns, scan: Scan) -> Iterator[Check]:
    """The payload of a HEADER_TRACING_DATA record follows it, and is not counted in its size."""
    for record in columns.batch.select(columns.rows(RecordType.HEADER_TRACING_DATA)):
        if holds_payload(record.raw, columns.batch.order):
            yield in_record(
                record,
                "header.size",
                "holds its payload inside header.size",
                expected="size 16",
                actual=record.size,
                cause="simpleperf writes it so",
            )
        else:
            yield None


@rule("dialect.feature", Level.RECOMMENDED, source=f"{FILE_FORMAT}, Flags section")
def dialect_feature(scan: Scan) -> Iterator[Check]:
    """A feature that perf defines has perf's layout: hiperf's CMDLINE is a lone string, and
    simpleperf's AUXTRACE has no count."""
    for feature in scan.features.values():
        if dialect := feature.dialect:
            message = f"the {feature.name.upper()} feature has no count before its entries"
            finding = in_feature(feature, message, "a count", f"{dialect}'s layout")
            yield replace(finding, cause=f"{dialect} writes it so")
        else:
            yield None
