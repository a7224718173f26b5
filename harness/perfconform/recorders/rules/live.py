"""What the kernel writes while recording, against the steps that the scenario took."""

from collections.abc import Iterator
from itertools import pairwise

from perfconform.common.text import as_bytes, count
from perfconform.evidence.schema import Act
from perfconform.perfdata import Record, RecordType
from perfconform.perfdata.constants import MISC_CPUMODE_MASK
from perfconform.recorders.rules.base import (
    CLOCK_SLACK,
    MAN_PAGE,
    PERFS_RECORDER,
    SAME_MOMENT,
    compare,
    compare_slots,
    flags_are,
    misplaced,
    places,
    uapi,
    wrong_field,
)
from perfconform.recorders.rules.expected import accounts, paired
from perfconform.recorders.rules.history import COMM_EXEC, is_data
from perfconform.recorders.rules.maps import allowed_fields
from perfconform.recorders.rules.repeats import raced
from perfconform.recorders.rules.run import MAPS, TRACKING, USER, Run, Who, is_a
from perfconform.recorders.scenarios.steps.tasks import Exec, Process
from perfconform.results.rule import Check, Level, Policy, rule

_MAN_PAGE = "perf_event_open(2), MMAP layout"


def _who(run: Run, act: Act) -> Who:
    return run.who(act.task.tid).then(f", on {'fork' if is_a(act, Process) else act.verb}")


def _performer(run: Run, act: Act) -> dict[str, int]:
    tid = run.tids[act.performer]
    return {"pid": next(a.task.pid for a in run.evidence.acts if a.task.tid == tid), "tid": tid}


def _own(record: Record, act: Act, flags: int = 0) -> dict[str, list[int]]:
    return {"pid": [act.task.pid]} | flags_are(record, flags)


@rule(
    "live.complete",
    Level.REQUIRED,
    source=f"{_MAN_PAGE}; {PERFS_RECORDER}, record__config_tracking_events",
)
def live_complete(run: Run) -> Iterator[Check]:
    """Each fork, exit, rename, exec, mmap, unshare and setns of a followed task has its records.
    Under `-C` so has one on another CPU, if the task is then sampled on a chosen one."""
    for (type, tid, address), book in accounts(run).items():
        if len(book.found) < len(book.required):
            verbs = ", ".join(dict.fromkeys(due.act.verb for due in book.required))
            found = count(len(book.found), f"{type.name} record")
            where = f" for {address:#x}" if address else ""
            yield run.who(tid).finding(
                f"{run.who(tid)} has {found}{where} from the kernel; "
                f"expected {len(book.required)}, from: {verbs}",
                type.name,
                offset=book.found[0].offset if book.found else None,
                expected=str(len(book.required)),
                actual=str(len(book.found)),
                missing=len(book.required) - len(book.found),
            )
        elif book.required:
            yield None


@rule("live.only", Level.REQUIRED, source=_MAN_PAGE, policy=Policy.BY_CHANCE_WHEN_IDLE)
def live_only(run: Run) -> Iterator[Check]:
    """The kernel's records tell of no fork, exit, rename, map or change of namespace that did not
    happen."""
    for (type, tid, _), book in accounts(run).items():
        if len(book.found) > len(book.due):
            found = count(len(book.found), f"{type.name} record")
            yield misplaced(
                book.found[-1],
                run.who(tid),
                f"{run.who(tid)} has {found} from the kernel, at {places(book.found)}; "
                f"expected {len(book.due)}",
            )
        elif book.found:
            yield None
    for record in _of_others(run):
        who = run.who(record["tid"])
        was_there = record["tid"] in run.population and run.population[record["tid"]].is_older
        is_false = record.type == RecordType.FORK and was_there and not run.history.is_true(record)
        message = f"{who}: the {record} gives it another process or parent than it has"
        yield misplaced(record, who, message) if is_false else None


def _of_others(run: Run) -> list[Record]:
    return [r for r in run.live if r["tid"] not in run.roles and not run.is_outside(r)]


@rule(
    "live.once",
    Level.RECOMMENDED,
    source="tools/perf/util/evlist.c, evlist__set_tracking_event",
    policy=Policy.BY_CHANCE,
)
def live_once(run: Run) -> Iterator[Check]:
    """A fork, exit, rename, map or change of namespace has one record of each type, however many
    perf events are open."""
    by_race = dict.fromkeys(raced(run), ", a round later, as after a race")
    for book in accounts(run).values():
        for record in () if run.is_lazy else book.repeats:
            who, how = run.who(record["tid"]), by_race.get(id(record), "")
            yield misplaced(record, who, f"{who}: the {record} says what no step has changed{how}")
        yield from [None] * bool(book.found)
    seen: dict[bytes, Record] = {}
    for record in _of_others(run):
        first, who = seen.setdefault(record.raw, record), run.who(record["tid"])
        message = f"the {record} repeats the {first}{by_race.get(id(record), '')}"
        yield None if first is record else misplaced(record, who, message)


@rule("live.fork", Level.REQUIRED, source="kernel/events/core.c, perf_event_task_output")
def live_fork(run: Run) -> Iterator[Check]:
    """A FORK record names the new thread, and as its parent the very thread that made it."""
    for record, due in paired(run, RecordType.FORK):
        parent = _performer(run, due.act)
        fields = _own(record, due.act) | {"ppid": [parent["pid"]], "ptid": [parent["tid"]]}
        yield compare(record, _who(run, due.act), fields)


@rule(
    "live.exit",
    Level.REQUIRED,
    source=f"{uapi('PERF_RECORD_EXIT')}; kernel/events/core.c, perf_event_task_output",
)
def live_exit(run: Run) -> Iterator[Check]:
    """An EXIT record names the thread and its process. Its parent fields name that process's
    parent, or else the process or thread itself."""
    for record, due in paired(run, RecordType.EXIT):
        task = due.act.task
        parents = {"ppid": [task.ppid, task.pid], "ptid": [task.ppid, task.pid, task.tid]}
        yield compare(record, _who(run, due.act), _own(record, due.act) | parents)


@rule("live.comm", Level.REQUIRED, source=uapi("PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC"))
def live_comm(run: Run) -> Iterator[Check]:
    """The kernel's COMM record holds the thread's new name, with the exec flag after an exec and
    only then."""
    for record, due in paired(run, RecordType.COMM):
        own = _own(record, due.act, COMM_EXEC if is_a(due.act, Exec) else 0)
        name = {"comm": [as_bytes(due.act.task.name)]}
        yield compare(record, _who(run, due.act), {**own, **name})


@rule(
    "live.namespaces",
    Level.REQUIRED,
    source=f"{MAN_PAGE}, namespaces and PERF_RECORD_NAMESPACES",
    needs=("namespaces",),
)
def live_namespaces(run: Run) -> Iterator[Check]:
    """After a fork, unshare or setns, a NAMESPACES record holds what /proc then shows."""
    for record, due in paired(run, RecordType.NAMESPACES):
        who, slots = _who(run, due.act), [due.act.task.namespaces]
        yield compare(record, who, _own(record, due.act)) or compare_slots(record, who, slots)


@rule("live.maps", Level.REQUIRED, source=uapi("PERF_RECORD_MMAP2"))
def live_maps(run: Run) -> Iterator[Check]:
    """Every field of the record of an mmap or exec is that of the map that was made."""
    for record, due in paired(run, RecordType.MMAP2):
        assert due.mapping is not None
        fields = {"pid": [due.act.task.pid], **allowed_fields(record, due.mapping, by_kernel=True)}
        if is_a(due.act, Exec) and not due.mapping.offset:
            # A loader maps the whole image with its first segment, then maps over the rest.
            fields["len"] = [max(record["len"], due.mapping.end - due.mapping.start)]
        yield compare(record, _who(run, due.act), fields)


@rule("live.sample-id", Level.REQUIRED, source="kernel/events/core.c, __perf_event_header__init_id")
def live_sample_id(run: Run) -> Iterator[Check]:
    """The trailer of the kernel's record of a step names the thread that made the system call, and
    a CPU that it may use."""
    for record, due in paired(run, *TRACKING):
        fields = {f"sample_id.{name}": [id] for name, id in _performer(run, due.act).items()}
        cpus = due.act.cpus or range(run.evidence.machine.cpus_present)
        yield compare(record, _who(run, due.act), {**fields, "sample_id.cpu": cpus})


@rule("live.consistent", Level.REQUIRED, source=_MAN_PAGE, policy=Policy.BY_CHANCE_WHEN_IDLE)
def live_consistent(run: Run) -> Iterator[Check]:
    """The kernel's record about any task, in the scenario or not, has flags that suit its type, and
    agrees with its own trailer."""
    repeats = {id(record) for book in accounts(run).values() for record in book.repeats}
    repeats |= {id(record) for record in run.live if _restates_map(run, record)}
    for record in (record for record in run.live if id(record) not in repeats):
        who = Who("an outside task") if run.is_outside(record) else run.who(record["tid"])
        yield _disagreement(record, who)


def _restates_map(run: Run, record: Record) -> bool:
    """Most data maps are in no account, nor are those of tasks outside the scenario. The kernel's
    record of one has its task in the trailer."""
    if record.type not in MAPS or record.sample_id.get("tid") != 0:
        return False
    earlier = run.synthesized_for(RecordType.MMAP2, record["pid"])
    is_again = record.sample_id["pid"] == 0 and any(
        (own.misc, own.fields) == (record.misc, record.fields) for own in earlier
    )
    return (is_again or is_data(record)) and run.history.is_true(record)


def _disagreement(record: Record, who: Who) -> Check:
    time = record.time
    if "time" in record.fields and time and abs(record["time"] - time) >= SAME_MOMENT:
        return wrong_field(record, who, "time", str(record["time"]), f"about {time}")
    if record.type in MAPS:
        misc = [record.misc & ~MISC_CPUMODE_MASK | USER]
    else:
        misc = flags_are(record, 0, COMM_EXEC * (record.type == RecordType.COMM))["header.misc"]
    fields = {"header.misc": misc, "sample_id.res": [0]}
    if record.type == RecordType.FORK:
        fields |= {"sample_id.pid": [record["ppid"]], "sample_id.tid": [record["ptid"]]}
    elif record.type in (RecordType.EXIT, *MAPS):
        fields |= {"sample_id.pid": [record["pid"]], "sample_id.tid": [record["tid"]]}
    return compare(record, who, fields)


@rule("live.timing", Level.REQUIRED, source=f"{MAN_PAGE}, PERF_SAMPLE_TIME and sample_id_all")
def live_timing(run: Run) -> Iterator[Check]:
    """The times of records are in the order of the steps, and as far apart as the steps were."""
    timed = [(due.act, r, r.time) for r, due in paired(run, *TRACKING) if r.time is not None]
    timed.sort(key=lambda entry: (entry[0].began, entry[2]))
    for (earlier, reference, then), (later, record, now) in pairwise(timed):
        slack = CLOCK_SLACK + (later.ended - earlier.began) // 50
        least, most = later.began - earlier.ended - slack, later.ended - earlier.began + slack
        cpu = record.sample_id.get("cpu")
        # The start of a workload spans the steps of a held scan.
        in_turn = earlier is later or earlier.ended <= later.began
        if in_turn and cpu is not None and cpu == reference.sample_id.get("cpu"):
            least = max(least, 0)
        if least <= now - then <= most:
            yield None
        else:
            expected = f"{then + least} to {then + most}, given the {reference}"
            yield wrong_field(record, _who(run, later), "sample_id.time", str(now), expected)
