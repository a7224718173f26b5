"""Context switches, against the thread's own count of them."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

from perfconform.common.grouping import by
from perfconform.common.text import count
from perfconform.evidence.events import SOFTWARE
from perfconform.evidence.schema import Act
from perfconform.evidence.series import PERF_CLOCK, Series
from perfconform.perfdata import Attribute, Record, RecordType
from perfconform.recorders.rules.base import MAN_PAGE, compare, misplaced, outside, wrong_field
from perfconform.recorders.rules.expected_samples import counts, during, loops
from perfconform.recorders.rules.run import Run, Who, is_a
from perfconform.recorders.rules.sample_counts import wrong_count
from perfconform.recorders.rules.sampled import clock_of, sampled, window
from perfconform.recorders.scenarios.steps.series import Sleep, Work
from perfconform.recorders.scenarios.steps.tasks import Exec, Exit, Pin
from perfconform.results.rule import Check, Level, Policy, rule

_OUT, _PREEMPTED = 1 << 13, 1 << 14
_UNKNOWN = 1 << 32
_IDLE, _RELEASED = 0, -1


@rule(
    "events.switches",
    Level.REQUIRED,
    source=f"{MAN_PAGE}, PERF_RECORD_SWITCH",
    policy=Policy.UPSET_BY_LOSS,
)
def events_switches(run: Run) -> Iterator[Check]:
    """Each time that a thread sleeps, it has one record out and one back in, and under `-a` each
    names the thread on the other side. The context-switches event has a sample for it."""
    records = run.of_type(RecordType.SWITCH, RecordType.SWITCH_CPU_WIDE)
    records.sort(key=lambda record: record.time or 0)
    asking = _asking(run)
    for act, series in loops(run, Sleep):
        if (asking or "switch-events" in run.options) and run.hears(act):
            yield from _sleeps(run, act, series, _switches(run, act), clock_of(asking))
        yield from _samples_of_switches(run, act, series, series.fewest_sleeps)
    if run.scenario.has_series and not (run.scenario.paused or "cgroup" in run.options):
        yield from _other_sides(run, records)


def _samples_of_switches(run: Run, act: Act, series: Series, least: int) -> Iterator[Check]:
    for source in sampled(run):
        event, samples = source.event, during(source, act, series)
        takes_each = source.period == 1 and event.takes_samples and event.counts_in(kernel=True)
        is_due = takes_each and samples is not None and counts(run, event, act, series)
        if event.name == "context-switches" and is_due:
            _, most = _bounds(series, clock_of(source.attribute))
            why = "as the thread counted"
            yield wrong_count(run, act.task.tid, str(event), samples or [], least, most, why)


@rule(
    "events.preemptions",
    Level.REQUIRED,
    source=f"{MAN_PAGE}, PERF_RECORD_MISC_SWITCH_OUT_PREEMPT",
    policy=Policy.UPSET_BY_LOSS | Policy.BY_CHANCE,
)
def events_preemptions(run: Run) -> Iterator[Check]:
    """Each time that a working thread must give up its CPU, its record out has the preempt flag,
    a record in follows, and the context-switches event has a sample."""
    asking = _asking(run)
    for act, series in loops(run, Work) if asking else ():
        times = window(clock_of(asking), series.began, series.ended)
        if times and (least := series.fewest_preemptions) and run.hears(act):
            own = [r for r in _switches(run, act) if (r.time or 0) in times]
            number, who = sum(r.misc == _OUT | _PREEMPTED for r in own), run.who(act.task.tid)
            message = (
                f"{who} has {count(number, 'switch record')} with the preempt flag; "
                f"expected at least {least}, as the thread counted"
            )
            details = {"expected": f"at least {least}", "actual": str(number)}
            yield None if number >= least else who.finding(message, "SWITCH", **details)
            for out, record in pairwise(own if _stays_on_one_cpu(run, act.task.tid) else ()):
                if out.misc & _PREEMPTED and record.misc & _OUT:
                    yield misplaced(
                        record, who, f"{who}: the {record} goes the same way as the {out}"
                    )
            yield from _samples_of_switches(run, act, series, least)


@rule(
    "samples.while-running",
    Level.REQUIRED,
    source=f"{MAN_PAGE}, PERF_RECORD_SWITCH and PERF_SAMPLE_TIME",
    policy=Policy.UPSET_BY_LOSS | Policy.BY_CHANCE,
)
def samples_while_running(run: Run) -> Iterator[Check]:
    """By their times, no sample of a software event lies between its thread's switch out and the
    next switch in, if the thread stays on one CPU. There even the perf clock is exact."""
    steps = by(lambda act: act.task.tid, (a for a in run.evidence.acts if a.phase != "before"))
    for tid, acts in steps.items() if run.scenario.has_series and _asking(run) else ():
        if not _stays_on_one_cpu(run, tid):
            continue
        switches = _switches(run, acts[0])
        times = [record.time or 0 for record in switches]
        # Tracepoints and hardware counters can fire in the middle of a switch.
        sources = (source for source in sampled(run) if source.event.type == SOFTWARE)
        for sample in (sample for source in sources for sample in source.of_thread(tid)):
            after = bisect_left(times, sample.time or 0)
            if 0 < after < len(times):
                yield _not_between(sample, switches[after - 1], switches[after], run.who(tid))


def _stays_on_one_cpu(run: Run, tid: int) -> bool:
    """And is recorded there without a break, so that times give the order of all its records."""
    acts = [act for act in run.evidence.acts if act.task.tid == tid and act.phase != "before"]
    cpus = {cpu for act in acts for cpu in act.cpus}
    return len(cpus) == 1 and not is_a(acts[-1], Pin) and _is_recorded_throughout(run)


def _is_recorded_throughout(run: Run) -> bool:
    return not (run.scenario.paused or run.scenario.steers or "cgroup" in run.options)


def _not_between(sample: Record, out: Record, back: Record, who: Who) -> Check:
    if not out.misc & _OUT or back.misc & _OUT or sample.time == back.time:
        return None
    expected = f"one at which it ran, and it was switched out from {out.time} to {back.time}"
    return wrong_field(sample, who, "time", str(sample.time), expected)


def _asking(run: Run) -> Attribute | None:
    assert run.header is not None
    return next((a for a in run.header.attributes if a["context_switch"]), None)


def _switches(run: Run, act: Act) -> list[Record]:
    """Those of its thread, in time order."""
    records = run.of_type(RecordType.SWITCH, RecordType.SWITCH_CPU_WIDE)
    own = (record for record in records if record.sample_id.get("tid") == act.task.tid)
    return sorted(own, key=lambda record: record.time or 0)


def _bounds(series: Series, clock: str) -> tuple[int, int]:
    """On the perf clock, a step's window also takes in switches from around it."""
    return series.fewest_sleeps, _UNKNOWN if clock == PERF_CLOCK else series.most_switches


def _sleeps(run: Run, act: Act, series: Series, own: list[Record], clock: str) -> Iterator[Check]:
    if (times := window(clock, series.began, series.ended)) is None:
        return
    who, sampling = run.who(act.task.tid), run.evidence.sampling
    kind = RecordType.SWITCH_CPU_WIDE if run.options.cpu_wide else RecordType.SWITCH
    whole = window(clock, sampling.began, sampling.ended)
    within = [record for record in own if (record.time or 0) in times]
    least, most = _bounds(series, clock)
    for misc, what in {_OUT: "out to sleep", 0: "in"}.items():
        number = sum(record.misc == misc for record in within)
        expected = f"at least {least}" if most == _UNKNOWN else f"{least} to {most}"
        message = f"{who} has {count(number, 'switch record')} {what}; expected {expected}"
        details = {"expected": expected, "actual": str(number)}
        yield None if least <= number <= most else who.finding(message, kind.name, **details)
    for record in own:
        fields: dict[str, list[int]] = {
            "header.type": [kind],
            "header.misc": [0, _OUT, _OUT | _PREEMPTED],
            "sample_id.pid": [act.task.pid],
            "sample_id.res": [0],
        }
        if (record.time or 0) in times and clock != PERF_CLOCK and act.cpus:
            fields["sample_id.cpu"] = [*act.cpus]
        yield compare(record, who, fields)
        yield outside(record, who, "sample_id.time", whole, "the recording")
    is_ordered = clock != PERF_CLOCK and not sampling.coarse_clocks
    if is_ordered and within and not within[0].misc & _OUT:
        yield misplaced(
            within[0], who, f"{who}: the {within[0]} brings it in, though it is running"
        )
    for earlier, record in pairwise(within if is_ordered else ()):
        if record.misc & _OUT == earlier.misc & _OUT:
            yield misplaced(record, who, f"{who}: the {record} goes the same way as the {earlier}")


def _other_sides(run: Run, records: list[Record]) -> Iterator[Check]:
    wide = (record for record in records if "next_prev_tid" in record.fields)
    for cpu, own in by(lambda record: record.sample_id.get("cpu"), wide).items():
        for out, back in pairwise(own if cpu is not None else ()):
            tids = [record.sample_id.get("tid", _RELEASED) for record in (out, back)]
            actor = next((tid for tid in tids if tid in run.roles), None)
            if actor is not None and _RELEASED not in tids and _is_one_switch(run, out, back):
                for record, other in (out, back), (back, out):
                    yield _names(run, record, other, run.who(actor))


def _is_one_switch(run: Run, out: Record, back: Record) -> bool:
    """Some kernels write nothing for the idle task, so two neighbours that both name it may be far
    apart. In a pid namespace, any task from outside has its id too."""
    if not out.misc & _OUT or back.misc & _OUT:
        return False
    has_idles_own = _IDLE in (out.sample_id["tid"], back.sample_id["tid"])
    both_name_idle = out["next_prev_tid"] == back["next_prev_tid"] == _IDLE
    return not both_name_idle or (has_idles_own and not run.evidence.pid_namespace)


def _names(run: Run, record: Record, other: Record, who: Who) -> Check:
    """A task that is ending can be released between the two records."""
    stays = other.sample_id["tid"] in run.roles and not any(run.acts(Exit, Exec))
    gone = [] if stays else [_RELEASED]
    right = {f"next_prev_{id}": [other.sample_id[id], *gone] for id in ("pid", "tid")}
    return compare(record, who, right)
