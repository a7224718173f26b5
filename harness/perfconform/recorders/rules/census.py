"""The census: every thread that `ps axH` lists, against the records."""

from collections import Counter
from collections.abc import Iterator

from perfconform.common.text import count
from perfconform.evidence.conditions import WORKLOAD
from perfconform.perfdata import RecordType
from perfconform.recorders.rules.base import PERF_RECORD, misplaced, places
from perfconform.recorders.rules.run import Run
from perfconform.results.rule import Check, Level, Note, Policy, rule


def listed_by_ps(run: Run) -> list[int]:
    rows = (line.split() for line in run.evidence.ps.split("\n")[1:])
    return [int(row[1]) for row in rows if len(row) > 1 and row[1].isdigit()]


@rule(
    "census.matches-ps",
    Level.REQUIRED,
    source=f"{PERF_RECORD}, --synth and --namespaces; ps(1), H",
    policy=Policy.NEEDS_PS | Policy.NEEDS_SYNTHESIS,
)
def census_matches_ps(run: Run) -> Iterator[Check]:
    """Each chosen thread that `ps axH` lists has a COMM record, and if asked a NAMESPACES. Under
    declared lazy synthesis, each that has a sample does."""
    for tid in listed_by_ps(run):
        presence = run.population.get(tid)
        if presence and presence.steady and run.must_describe(presence.task):
            missing = [type.name for type in run.undescribed(tid)]
            who = run.who(tid)
            message = f"ps lists {who}, which has no {' and no '.join(missing)} record"
            yield who.finding(message, missing[0]) if missing else None
    yield from map(Note, _accounting(run))


@rule("namespaces.on-request", Level.SAME_AS_PERF, source=f"{PERF_RECORD}, --namespaces")
def namespaces_on_request(run: Run) -> Iterator[Check]:
    """Without `--namespaces` there is no NAMESPACES record."""
    if "namespaces" not in run.options:
        for record in run.of_type(RecordType.NAMESPACES):
            yield misplaced(record, run.who(record["tid"]), f"the {record} was not asked for")
        yield None


def _accounting(run: Run) -> list[str]:
    """From the lines of ps to the number of records, with a name for every difference."""
    if not (run.options.cpu_wide and "namespaces" in run.options and WORKLOAD in run.tids):
        return []
    listed = listed_by_ps(run)
    records = Counter(r["tid"] for r in run.synthesized if r.type == RecordType.NAMESPACES)
    changes = Counter({"the header line": -1})
    for tid in [*listed, *sorted(records.keys() - set(listed))]:
        if change := min(records[tid], 1) - (tid in listed):
            changes[_cause(run, tid, change)] += change
    for tid in (tid for tid, number in records.items() if number > 1):
        where = places(run.synthesized_for(RecordType.NAMESPACES, tid))
        changes[f"{run.who(tid)} again: at {where}"] += records[tid] - 1

    lines = [f"{len(listed) + 1:6} lines of ps axH"]
    lines += [f"{change:+6} {cause}" for cause, change in changes.items()]
    lines.append(f"{'= ' + str(records.total()):>6} synthesized NAMESPACES records")
    if outside := sum(r.type == RecordType.NAMESPACES and run.is_outside(r) for r in run.live):
        lines.append(f"{'':6} apart: {count(outside, 'record')} by the kernel for outside tasks")
    return lines


def _cause(run: Run, tid: int, change: int) -> str:
    presence = run.population.get(tid)
    if tid == run.evidence.ps_pid:
        return "ps itself"
    if change < 0:
        if presence and presence.steady:
            return "threads without a record"
        return "kernel threads gone" if not presence or presence.task.kernel else "threads gone"
    if tid == run.tids[WORKLOAD]:
        return "the workload"
    if presence and presence.task.kernel:
        return "kernel threads born"
    return "the recorder" if run.born_at_start(tid) else "threads that ps does not list"
