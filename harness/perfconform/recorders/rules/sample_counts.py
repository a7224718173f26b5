"""How many samples there are, against the events that the steps caused."""

from collections.abc import Iterator
from itertools import pairwise

from perfconform.common.grouping import by
from perfconform.common.text import count
from perfconform.evidence.events import BREAKPOINT, HARDWARE, SOFTWARE, TRACEPOINT
from perfconform.evidence.schema import Act
from perfconform.evidence.series import STALL, Series
from perfconform.perfdata import Record, RecordType
from perfconform.recorders.rules.base import (
    CLOCK_SLACK,
    MAN_PAGE,
    compare,
    outside,
    uapi,
    value_of,
    wrong_field,
)
from perfconform.recorders.rules.expected_samples import (
    Ledger,
    Round,
    causes,
    counts,
    during,
    is_exact,
    is_in_loop,
    ledgers,
    loops,
)
from perfconform.recorders.rules.run import Run
from perfconform.recorders.rules.sampled import Sampled, in_kernel, sampled
from perfconform.recorders.scenarios.steps.series import Work
from perfconform.results.rule import Check, Level, Policy, rule

_LEAST_SHARE, _MOST_SHARE = 0.6, 1.25
"""Of the samples that a step's CPU time stands for. Half and double lie outside."""
_ENOUGH = 20
"""With fewer samples due, chance could explain either."""
_ENABLED, _RUNNING = "values.time_enabled", "values.time_running"
_UNSHARED = (SOFTWARE, TRACEPOINT, BREAKPOINT)


def wrong_count(
    run: Run, tid: int, what: str, found: list[Record], least: int, most: int, why: str
) -> Check:
    if least <= len(found) <= most:
        return None
    who, expected = run.who(tid), str(least) if least == most else f"{least} to {most}"
    return who.finding(
        f"{who} has {count(len(found), 'sample')} of {what}; expected {expected}, {why}",
        "SAMPLE",
        offset=found[0].offset if found else None,
        expected=expected,
        actual=str(len(found)),
        missing=max(0, least - len(found)),
    )


@rule("samples.count", Level.REQUIRED, source=f"{MAN_PAGE}, sample_period")
def samples_count(run: Run) -> Iterator[Check]:
    """Of the events that a step causes, each has one sample, or one in every period has. None has
    one while it is disabled, filtered out, or in a task, CPU or cgroup that was not chosen."""
    for book in ledgers(run):
        if not (period := book.period):
            continue
        least, most = len(book.required), len(book.due)
        if period > 1:
            # Each CPU counts by itself, and a count goes on from whatever came before the step.
            least = sum(max(0, n // period - doubt) for n, doubt in _per_step(book.required))
            most = sum(-(-n // period) + doubt for n, doubt in _per_step(book.due))
        verbs = ", ".join(dict.fromkeys(round.act.verb for round in book.due))
        why = f"for {count(len(book.due), 'event')}" + f" from {verbs}" * bool(verbs)
        why += f" at a period of {period}" * (period > 1)
        yield wrong_count(run, book.tid, str(book.source.event), book.found, least, most, why)
    for source in sampled(run):
        if not source.event.takes_samples and source.samples:
            tid = source.samples[0].fields.get("tid", 0)
            yield wrong_count(
                run, tid, str(source.event), source.samples, 0, 0, "as it only counts"
            )


def _per_step(rounds: list[Round]) -> Iterator[tuple[int, int]]:
    for own in by(lambda round: id(round.act), rounds).values():
        act, series, _ = own[0]
        yield len(own), _cpus_used(act, series)


def _cpus_used(act: Act, series: Series) -> int:
    return min(len(act.cpus) or 1, series.most_switches + 1)


@rule(
    "samples.rate",
    Level.REQUIRED,
    source=f"{MAN_PAGE}, sample_period and sample_freq",
    needs=("event", "frequency"),
)
def samples_rate(run: Run) -> Iterator[Check]:
    """A clock's samples stand for the CPU time that a thread used, and a hardware counter's for
    the instructions or branches that it executed. Most are in the code that did so."""
    for source in sampled(run):
        works = by(lambda work: work[0].task.tid, loops(run, Work))
        for tid, own in works.items() if source.period and source.event.takes_samples else ():
            yield from _rate(run, source, tid, own)


def _rate(run: Run, source: Sampled, tid: int, works: list[tuple[Act, Series]]) -> Iterator[Check]:
    event, least, most = source.event, 0.0, 0.0
    found: dict[int, Record] = {}
    for act, series in works:
        samples, amounts = during(source, act, series), _amounts(source, series)
        if samples is None or amounts is None:
            return
        found |= {id(sample): sample for sample in samples}
        counted, kernel = counts(run, event, act, series), series.system_call is not None
        most += _MOST_SHARE * amounts[1] / source.period + 2 if counted is not False else 0
        if counted and event.counts_in(kernel) and not _is_throttled(run, source):
            own = _LEAST_SHARE * amounts[0] / source.period - _cpus_used(act, series) + 1
            least += max(0, own)
            there = [s for s in samples if (in_kernel(s) if kernel else is_in_loop(s, series))]
            if min(own, len(samples)) >= _ENOUGH:
                what = f"{event} in {'the kernel' if kernel else 'its loop'}"
                why = "where it spent its time"
                yield wrong_count(run, tid, what, there, int(own) // 3, len(samples), why)
    # The clock's slack lets in the samples of a neighbouring step, too.
    most += 2 * len(works) * CLOCK_SLACK / source.period if event.is_clock else 2
    time = sum(series.steady_time for _, series in works) // 1_000_000
    why = f"for {time} ms of work at a period of {source.period}"
    yield wrong_count(run, tid, str(event), [*found.values()], int(least), int(most), why)


def _amounts(source: Sampled, series: Series) -> tuple[float, float] | None:
    """The least and the most that the event counted in a step."""
    event = source.event
    if event.is_clock:
        return series.steady_time * min(1, source.period / STALL), series.most_time
    each = {"instructions": series.instructions, "branches": 1}.get(event.name)
    in_user_alone = series.system_call is None and not event.counts_in(kernel=True)
    if event.type == HARDWARE and each and in_user_alone:
        return series.count * each, series.count * each
    return None


def _is_throttled(run: Run, source: Sampled) -> bool:
    """Even a limit that allows one sample in each tick of 10 ms lets a slower clock be."""
    is_slow = source.event.is_clock and source.period >= 20_000_000
    ids = {id for attribute in source.attributes for id in attribute.ids}
    records = run.of_type(RecordType.THROTTLE)
    return not is_slow and any(record["id"] in ids or not ids for record in records)


@rule(
    "samples.counters",
    Level.REQUIRED,
    source=uapi("PERF_SAMPLE_READ, struct read_format"),
    policy=Policy.UPSET_BY_LOSS,
)
def samples_counters(run: Run) -> Iterator[Check]:
    """Under `:S` a sample holds a counter for each event of its group, with that event's id, and
    each has grown by the events since the sample before. Its clocks and times keep pace."""
    for book in ledgers(run):
        event = book.source.event
        if "S" not in event.modifiers:
            continue
        own = (
            s for s in sampled(run) if event.leader is not None and s.event.leader == event.leader
        )
        group = list(own) or [book.source]
        whole = []
        for sample, round in book.pairs:
            yield (wrong := _members(run, book, sample, group))
            whole += [] if wrong or "values" not in sample.fields else [(sample, round)]
        for own_counter in by(_counter_key, whole).values():
            if is_exact(event) and book.period == 1 and _is_alone(book):
                first = own_counter[0][0]
                yield compare(first, run.who(book.tid), {_field(first, 0, "value"): [1]})
            for earlier, later in pairwise(own_counter):
                yield from _growth(run, book, group, earlier, later)
            for of_step in by(lambda pair: id(pair[1].act), own_counter).values():
                yield from _elapsed(run, book, group, of_step)


def _counter_key(pair: tuple[Record, Round]) -> int | None:
    return _counters(pair[0])[0].get("id")


def _is_alone(book: Ledger) -> bool:
    """Whether the thread's samples are all that its counters have seen."""
    return len(book.pairs) == len(book.source.samples) == len(book.due)


def _counters(sample: Record) -> list[dict[str, int]]:
    values = sample["values"]
    return list(values.get("cntr", [values]))


def _field(sample: Record, index: int, name: str) -> str:
    return f"values.cntr[{index}].{name}" if "cntr" in sample["values"] else f"values.{name}"


def _members(run: Run, book: Ledger, sample: Record, group: list[Sampled]) -> Check:
    if "values" not in sample.fields:
        return None  # header.events says so
    who, counters, values = run.who(book.tid), _counters(sample), sample["values"]
    if len(counters) != len(group):
        return wrong_field(sample, who, "values", count(len(counters), "counter"), str(len(group)))
    allowed: dict[str, list[int]] = {}
    for index, member in enumerate(group):
        allowed[_field(sample, index, "id")] = member.attribute.ids
        allowed[_field(sample, index, "lost")] = [] if run.scenario.paused else [0]
    if own := sample.fields.get("identifier") or sample.fields.get("id"):
        allowed[_field(sample, 0, "id")] = [own]
    if values.get("time_running", 0) > values.get("time_enabled", 1 << 64):
        running, most = values["time_running"], f"at most {values['time_enabled']}"
        return wrong_field(sample, who, "values.time_running", str(running), most)
    return compare(sample, who, {field: ids for field, ids in allowed.items() if ids})


def _elapsed(
    run: Run, book: Ledger, group: list[Sampled], of_step: list[tuple[Record, Round]]
) -> Iterator[Check]:
    """What counts nanoseconds moves on during a step, and by no more than the step took."""
    (first, (act, series, _)), (last, _), who = of_step[0], of_step[-1], run.who(book.tid)
    if first.time == last.time or run.evidence.sampling.coarse_clocks:
        return
    clocks = (_field(last, at, "value") for at, own in enumerate(group) if own.event.is_clock)
    grown = {
        field: value_of(last, field) - start
        for field in (*clocks, _ENABLED, _RUNNING)
        if (start := value_of(first, field)) is not None
    }
    step = series.ended["monotonic"] - series.began["monotonic"]
    bounds = dict.fromkeys(grown, range(1, 2 * step + CLOCK_SLACK))
    # Readers scale each count by the ratio of the two times, and only a PMU takes turns.
    never_waits = _cpus_used(act, series) == 1 and all(own.event.type in _UNSHARED for own in group)
    if never_waits and grown.get(_ENABLED, 0) > 0:
        bounds[_RUNNING] = range(grown[_ENABLED] * 9 // 10, grown[_ENABLED] * 11 // 10 + 1)
    for field, right in bounds.items():
        start = value_of(first, field)
        shifted = range(start + right.start, start + right.stop) if field in grown else None
        yield outside(last, who, field, shifted, f"as time passed since the {first}")


def _growth(
    run: Run,
    book: Ledger,
    group: list[Sampled],
    earlier: tuple[Record, Round],
    later: tuple[Record, Round],
) -> Iterator[Check]:
    (before, then), (sample, now), who = earlier, later, run.who(book.tid)
    for index, counter in enumerate(_counters(before)):  # readers take differences by id
        if wrong := compare(sample, who, {_field(sample, index, "id"): [counter.get("id")]}):
            yield wrong
    if then.act is not now.act or then.number is None or now.number is None:
        return
    for name in sorted({"time_enabled", "time_running"} & sample["values"].keys()):
        if (value := sample["values"][name]) < (least := before["values"][name]):
            yield wrong_field(sample, who, f"values.{name}", str(value), f"at least {least}")
    if _cpus_used(now.act, now.series) > 1 and now.number - then.number != book.period:
        return  # some events between were counted on another CPU
    for index, member in enumerate(group):
        field, start = _field(sample, index, "value"), _counters(before)[index]["value"]
        if causes(member.event, now.act) and not member.event.filter:
            yield compare(sample, who, {field: [start + now.number - then.number]})
        elif is_exact(member.event) and not member.event.filter:
            yield compare(sample, who, {field: [start]})
        elif (value := _counters(sample)[index]["value"]) < start:
            yield wrong_field(sample, who, field, str(value), f"at least {start}")
