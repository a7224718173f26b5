"""What the kernel says that it lost or held back, against what is really missing."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from perfconform.common.grouping import by
from perfconform.common.text import count
from perfconform.perfdata import Record, RecordType
from perfconform.recorders.rules.base import (
    MAN_PAGE,
    SAME_MOMENT,
    compare,
    misplaced,
    outside,
    uapi,
)
from perfconform.recorders.rules.expected import Account, Due, accounts
from perfconform.recorders.rules.expected_samples import (
    Ledger,
    Round,
    counts,
    is_exact,
    ledgers,
    loops,
    must_be_sampled,
)
from perfconform.recorders.rules.maps import is_wanted
from perfconform.recorders.rules.run import Run, Who
from perfconform.recorders.rules.sampled import Sampled, clock_of, sampled, window
from perfconform.recorders.scenarios.steps.series import Work
from perfconform.results.rule import Check, Finding, Level, Policy, rule

_THROTTLING = RecordType.THROTTLE, RecordType.UNTHROTTLE
_FASTEST_TICK = 1000
_FAR_ABOVE = 4
_FEW_TICKS = 30_000_000
"""Nanoseconds in which even the slowest kernel ticks three times."""


@rule(
    "lost.accounted",
    Level.REQUIRED,
    source=uapi("PERF_RECORD_LOST"),
    needs=("mmap-pages",),
)
def lost_accounted(run: Run) -> Iterator[Check]:
    """When the ring buffer overflows, LOST records count what is missing. So do
    LOST_SAMPLES records, if there are any."""
    counted = [book for book in ledgers(run) if book.period == 1]
    books: list[Account | Ledger] = [*accounts(run).values(), *counted]
    most = sum(max(0, len(book.due) - len(book.found)) for book in books)
    least = sum(_surely_lost(run, book) for book in books)
    exact = _records_only_steps(run) and len(counted) == len(ledgers(run))
    for type in RecordType.LOST, RecordType.LOST_SAMPLES:
        reports = run.of_type(type)
        lost = sum(record["lost"] for record in reports)
        is_total = type == _report_of_loss(run) or (exact and bool(reports))
        if (lost < least and is_total) or (exact and lost > most):
            missing = least if lost < least else most
            yield Finding(
                f"{missing} records are missing, and {type.name} records count {lost}",
                offset=reports[0].offset if reports else None,
                expected=str(missing),
                actual=str(lost),
                record=type.name,
            )
        elif least and type == RecordType.LOST:
            yield None
    assert run.header is not None
    ids = [id for attribute in run.header.attributes for id in attribute.ids]
    for record in run.of_type(RecordType.LOST) if ids and least else ():
        if wrong := compare(record, Who("the ring buffer"), {"id": ids}):
            yield wrong


def _surely_lost(run: Run, book: Account | Ledger) -> int:
    """What is missing of a pause's records. Any that the kernel may never have written, as
    before the events were open, is not counted."""
    paused = [due for due in book.due if due.act.phase == "paused"]
    written = [due for due in paused if _would_be_required(run, book, due)]
    return max(0, len(book.required) + len(written) - len(book.found)) if paused else 0


def _would_be_required(run: Run, book: Account | Ledger, due: Due | Round) -> bool:
    """If the recorder had not been stopped."""
    act = replace(due.act, phase="during")
    if isinstance(due, Due):
        return bool(run.tracks(act)) and (due.mapping is None or is_wanted(run, due.mapping))
    assert isinstance(book, Ledger)
    return must_be_sampled(run, book, due._replace(act=act))


def _report_of_loss(run: Run) -> RecordType:
    """The kernel writes LOST with the next record that fits, and a stack dump may never do so."""
    assert run.header is not None
    dumps = any(attribute["sample_stack_user"] for attribute in run.header.attributes)
    none_fit = dumps and not run.of_type(RecordType.SAMPLE, RecordType.LOST)
    return RecordType.LOST_SAMPLES if none_fit else RecordType.LOST


def _records_only_steps(run: Run) -> bool:
    """Otherwise more than the steps' records can be lost."""
    options = run.options
    assert run.header is not None
    has_data_maps = any(attribute["mmap_data"] for attribute in run.header.attributes)
    others = (
        has_data_maps
        or options.allows_data_maps
        or "switch-events" in options
        or "all-cgroups" in options
    )
    quiet = [event.name == "dummy" or is_exact(event) for event in options.events]
    return bool(quiet) and all(quiet) and not (others or options.cpu_wide or run.scenario.workload)


@rule(
    "events.throttling",
    Level.REQUIRED,
    source=f"{MAN_PAGE}, PERF_RECORD_THROTTLE and perf_event_max_sample_rate",
    policy=Policy.BY_CHANCE | Policy.UPSET_BY_LOSS,
    needs=("event", "frequency"),
)
def events_throttling(run: Run) -> Iterator[Check]:
    """An event far above the kernel's rate limit has THROTTLE and UNTHROTTLE records in turn, again
    and again, with its id and their time, and the samples that met the limit. One that counts
    single steps has none."""
    for source in sampled(run) if run.scenario.has_series else ():
        who = Who(str(source.event))
        records = [r for r in run.of_type(*_THROTTLING) if r.attribute in source.attributes]
        records.sort(key=lambda record: record["time"])
        if is_exact(source.event) and source.period == 1 and records:
            yield misplaced(records[0], who, f"{who} cannot be throttled, and has the {records[0]}")
        if _must_be_throttled(run, source):
            message = f"{who} samples far faster than the kernel allows, and has no THROTTLE record"
            yield (
                _each_tick(run, source, records, who)
                if records
                else who.finding(message, "THROTTLE")
            )
            if records and source.event.leader is None:  # any member can throttle a group
                yield _met_the_limit(source, records, who)
        yield from (_fields(run, source, record, who) for record in records)
        for own in by(lambda record: record["stream_id"], records).values():
            if own[0].type == RecordType.UNTHROTTLE:
                yield misplaced(own[0], who, f"{who}: the {own[0]} follows no THROTTLE record")
            for earlier, record in pairwise(own):
                if record.type == earlier.type:
                    yield misplaced(record, who, f"{who}: the {record} follows the {earlier}")


def _must_be_throttled(run: Run, source: Sampled) -> bool:
    limit = max(run.evidence.sampling.max_sample_rate, _FASTEST_TICK)
    is_fast = source.event.is_clock and 0 < source.period * limit * _FAR_ABOVE <= 1_000_000_000
    is_set = "kernel.perf_event_max_sample_rate" in run.scenario.sysctls
    works = any(counts(run, source.event, *work) for work in loops(run, Work))
    return is_fast and is_set and works and source.event.counts_in(kernel=False)


def _each_tick(run: Run, source: Sampled, records: list[Record], who: Who) -> Check:
    """Each tick lets the event go on, and it soon meets the limit again."""
    works = (work for work in loops(run, Work) if counts(run, source.event, *work))
    time = sum(series.steady_time for _, series in works)
    least, found = time // _FEW_TICKS, sum(r.type == RecordType.THROTTLE for r in records)
    # A slow machine may not take enough samples in each tick to meet a higher limit.
    if found >= least or run.evidence.sampling.max_sample_rate > _FASTEST_TICK:
        return None
    return who.finding(
        f"{who} has {count(found, 'THROTTLE record')}; expected at least {least}, "
        f"for {time // 1_000_000} ms far above the kernel's limit",
        "THROTTLE",
        offset=records[0].offset,
        expected=f"at least {least}",
        actual=str(found),
    )


def _met_the_limit(source: Sampled, records: list[Record], who: Who) -> Check:
    """The kernel writes the sample that meets the limit, right after its THROTTLE record."""
    found, least = len(source.samples), sum(r.type == RecordType.THROTTLE for r in records) - 1
    if found >= least:
        return None
    return who.finding(
        f"{who} has {count(found, 'sample')}; expected at least {least}, "
        "one for each THROTTLE record but the last",
        "SAMPLE",
        expected=f"at least {least}",
        actual=str(found),
    )


def _fields(run: Run, source: Sampled, record: Record, who: Who) -> Check:
    sampling, trailer = run.evidence.sampling, record.time
    times = window(clock_of(source.attribute), sampling.began, sampling.ended)
    near = range(trailer - SAME_MOMENT, trailer + 1) if trailer else None
    ids = [id for attribute in source.attributes for id in attribute.ids]
    return (
        compare(record, who, {"header.misc": [0]} | ({"id": ids} if ids else {}))
        or outside(record, who, "time", times, "the recording")
        or outside(record, who, "time", near, "up to its trailer's")
    )
