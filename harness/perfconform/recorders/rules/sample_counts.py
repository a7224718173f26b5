"""How many samples there are, against the events that the steps caused."""

import math
from collections.abc import Iterator
from itertools import pairwise

from perfconform.common.grouping import by
from perfconform.common.text import count
from perfconform.evidence.events import BREAKPOINT, HARDWARE, SOFTWARE, TRACEPOINT
from perfconform.evidence.schema import Act
from perfconform.evidence.series import STALL, Series
from perfconform.perfdata import Record, RecordType, SampleType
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
from perfconform.recorders.rules.run import Run, Who
from perfconform.recorders.rules.sampled import (
    Sampled,
    clock_of,
    in_kernel,
    sampled,
    window,
)
from perfconform.recorders.rules.stacks import leads_to_loop
from perfconform.recorders.scenarios.steps.series import Sleep, Work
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
    "samples.adjusted-period",
    Level.REQUIRED,
    source=f"{MAN_PAGE}, sample_freq and PERF_SAMPLE_PERIOD",
    policy=Policy.UPSET_BY_LOSS,
    needs=("frequency", "data"),
)
def samples_adjusted_period(run: Run) -> Iterator[Check]:
    """At a frequency the kernel keeps adjusting the period of an event that counts things. Each
    sample then holds the number of events between it and its neighbour, and together they stand
    for the whole step."""
    for book in ledgers(run) if not run.options.cpu_wide else ():
        numbered = (
            (sample, round)
            for sample, round in (() if book.period or book.source.event.filter else book.pairs)
            if round.number is not None and len(round.act.cpus) == 1 and "period" in sample.fields
        )
        for own in by(lambda pair: id(pair[1].act), numbered).values():
            yield from _gaps(run.who(book.tid), own)
            if len(own) > 1 and not _is_throttled(run, book.source):
                yield _whole_step(run.who(book.tid), book, own[0][1].act)


def _whole_step(who: Who, book: Ledger, act: Act) -> Check:
    """A sample from outside the step may stand for its first events, and none for its last."""
    periods = [sample.fields.get("period", 0) for sample in book.source.of_thread(book.tid)]
    events = sum(round.act is act for round in book.required)
    actual, least = sum(periods), int(_LEAST_SHARE * events) - 2 * max(periods)
    if actual >= least:
        return None
    return who.finding(
        f"the periods of {count(len(periods), 'sample')} of {book.source.event} in {who} add up "
        f"to {actual}; expected at least {least}, for {count(events, 'event')} from {act.verb}",
        "SAMPLE",
        expected=f"at least {least}",
        actual=str(actual),
    )


def _gaps(who: Who, of_step: list[tuple[Record, Round]]) -> Iterator[Check]:
    """Linux writes the number of events up to the next sample; that since the last is as good.
    A page fault that is not the step's spoils a gap, so only most of them must be right."""
    ordered = sorted(((r.number or 0, s) for s, r in of_step), key=lambda pair: pair[0])
    gaps = [(end - start, a, b) for (start, a), (end, b) in pairwise(ordered)]
    wrong = [(gap, a) for gap, a, b in gaps if gap not in (a["period"], b["period"])]
    if len(wrong) > max(1, len(gaps) // 2):
        gap, sample = wrong[0]
        expected = f"{gap}, the number of events up to the next sample"
        yield wrong_field(sample, who, "period", str(sample["period"]), expected)
    elif gaps:
        yield None


@rule(
    "samples.rate",
    Level.REQUIRED,
    source=f"{MAN_PAGE}, sample_period and sample_freq",
    needs=("event", "frequency"),
)
def samples_rate(run: Run) -> Iterator[Check]:
    """A clock's samples stand for the CPU time that a thread used, and a hardware counter's for
    the instructions or branches that it executed. Most are in the code that did so, or in the
    kernel with that code in their call chain."""
    for source in sampled(run):
        works = by(lambda work: work[0].task.tid, loops(run, Work))
        for tid, own in works.items() if source.event.takes_samples else ():
            yield from (_rate if source.period else _sum_of_periods)(run, source, tid, own)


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
        if counted and event.counts_in(kernel):
            due = amounts[0] * _unthrottled_share(run, source, act, series) / source.period
            own = _LEAST_SHARE * due - _cpus_used(act, series) + 1
            least += max(0, own)
            there = [s for s in samples if (in_kernel(s) if kernel else is_in_loop(s, series))]
            if min(own, len(samples)) >= _ENOUGH:
                what = f"{event} in {'the kernel' if kernel else 'its loop'}"
                why = "where it spent its time"
                yield wrong_count(run, tid, what, there, int(own) // 3, len(samples), why)
                if kernel and len(there) >= int(own) // 3:
                    whole = [s for s in there if leads_to_loop(run, source, s, series)]
                    what += " with the frames of its system call and its calls"
                    yield wrong_count(run, tid, what, whole, int(own) // 4, len(samples), why)
    # The clock's slack lets in the samples of a neighbouring step, too.
    most += 2 * len(works) * CLOCK_SLACK / source.period if event.is_clock else 2
    time = sum(series.steady_time for _, series in works) // 1_000_000
    why = f"for {time} ms of work at a period of {source.period}"
    yield wrong_count(run, tid, str(event), [*found.values()], int(least), int(most), why)


def _sum_of_periods(
    run: Run, source: Sampled, tid: int, works: list[tuple[Act, Series]]
) -> Iterator[Check]:
    """At a frequency, each sample of a hardware counter says how much it stands for."""
    found: dict[int, Record] = {}
    total = 0.0
    for act, series in works:
        samples, amounts = during(source, act, series), _amounts(source, series)
        if samples is None or amounts is None or not counts(run, source.event, act, series):
            return
        found |= {id(sample): sample for sample in samples}
        total += amounts[0]
    due = sum(s.steady_time for _, s in works) * source.attribute["sample_period"] // 10**9
    if due < 10 * _ENOUGH or not total:
        return  # the kernel takes some samples to find the period
    # A throttled counter stands still, and the short periods at the start can be enough for that.
    least = 0 if _is_throttled(run, source) else int(_LEAST_SHARE * total)
    most = int(_MOST_SHARE * total)
    actual, who = sum(s.fields.get("period", 0) for s in found.values()), run.who(tid)
    message = (
        f"the periods of {count(len(found), 'sample')} of {source.event} in {who} add up to "
        f"{actual}; expected {least} to {most}, for what it executed"
    )
    missing = max(0, math.ceil((least - actual) * due / total))
    wrong = who.finding(
        message, "SAMPLE", expected=f"{least} to {most}", actual=str(actual), missing=missing
    )
    yield None if least <= actual <= most else wrong


@rule(
    "samples.idle",
    Level.REQUIRED,
    source=f"{MAN_PAGE}, exclude_idle",
    needs=("event", "frequency"),
)
def samples_idle(run: Run) -> Iterator[Check]:
    """While a thread sleeps, the clock of its CPU goes on: it has samples of the idle task, or of
    whatever else runs there."""
    for source in sampled(run) if run.options.cpu_wide else ():
        for act, series in loops(run, Sleep) if _samples_everything(run, source) else ():
            times = window(clock_of(source.attribute), series.began, series.ended)
            # However late timers fire, the clock's is due before that of a longer sleep.
            is_long = source.period < act.times * 1_000_000
            if times and is_long and len(act.cpus) == 1 and counts(run, source.event, act, series):
                sleep = act.times * 1_000_000
                spoiled = sum(pause // sleep + 2 for pause in _pauses(run, source, act, series))
                yield _while_asleep(run, source, act, series.count - spoiled, times)


def _samples_everything(run: Run, source: Sampled) -> bool:
    event, fields = source.event, SampleType.CPU | SampleType.TIME
    is_whole = event.name == "cpu-clock" and not (event.modifiers or event.cgroup)
    is_placed = source.attribute["sample_type"] & fields == fields
    return is_whole and is_placed and not run.scenario.unprivileged


def _while_asleep(run: Run, source: Sampled, act: Act, sleeps: int, times: range) -> Check:
    (cpu,), who = act.cpus, run.who(act.task.tid)
    found = sum(s.fields.get("cpu") == cpu and (s.time or 0) in times for s in source.samples)
    if found >= sleeps:
        return None
    return who.finding(
        f"CPU {cpu} has {count(found, 'sample')} of {source.event} while {who} slept; "
        f"expected at least {sleeps}, one for each sleep of {act.times} ms",
        "SAMPLE",
        expected=f"at least {sleeps}",
        actual=str(found),
        missing=sleeps - found,
    )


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


def _unthrottled_share(run: Run, source: Sampled, act: Act, series: Series) -> float:
    """The least part of a step's work in which the event could take samples."""
    if not _is_throttled(run, source):
        return 1
    if not (source.event.is_clock and run.options.cpu_wide):
        return 0
    held = sum(pause + source.period for pause in _pauses(run, source, act, series))
    return max(0, 1 - held / series.steady_time)


def _pauses(run: Run, source: Sampled, act: Act, series: Series) -> Iterator[int]:
    """For how long a CPU's event was throttled, each time in a step. Even a slow clock is on an
    idle CPU, since the kernel counts samples from tick to tick and stops ticking there."""
    times = window(clock_of(source.attribute), series.began, series.ended) or range(0)
    records = [
        record
        for record in run.of_type(RecordType.THROTTLE, RecordType.UNTHROTTLE)
        if record.attribute in source.attributes
        and (not act.cpus or record.sample_id.get("cpu", act.cpus[0]) in act.cpus)
    ]
    records.sort(key=lambda record: record["time"])
    for own in by(lambda record: record["stream_id"], records).values():
        ends = [*(record["time"] for record in own[1:]), times.stop]
        for record, end in zip(own, ends, strict=True):
            pause = min(end, times.stop) - max(record["time"], times.start)
            if record.type == RecordType.THROTTLE and pause >= 0:
                yield pause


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
    if never_waits and grown.get(_ENABLED, 0) > 0:
        for field in sorted(grown.keys() - {_ENABLED, _RUNNING}):
            yield _keeps_pace(who, field, [sample for sample, _ in of_step])


def _keeps_pace(who: Who, field: str, samples: list[Record]) -> Check:
    """A clock grows as the time enabled does. The two are read one after the other, and a stall
    can come between, so only most of the gaps must be right."""
    wrong = []
    for earlier, later in pairwise(samples):
        grown, enabled = (
            value_of(later, own) - value_of(earlier, own) for own in (field, _ENABLED)
        )
        wrong += [(later, grown, enabled)] if grown < _LEAST_SHARE * enabled else []
    if len(wrong) <= max(_ENOUGH, len(samples) * 3 // 4):
        return None
    sample, grown, enabled = wrong[0]
    value = value_of(sample, field)
    expected = f"about {value - grown + enabled}, as time_enabled grew by {enabled}"
    return wrong_field(sample, who, field, str(value), expected)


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
