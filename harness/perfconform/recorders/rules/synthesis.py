"""What the recorder itself writes about the threads that existed before it."""

import re
from collections import Counter
from collections.abc import Iterator

from perfconform.evidence.conditions import SLOTS, WORKLOAD
from perfconform.evidence.schema import Task
from perfconform.perfdata import Record, RecordType
from perfconform.recorders.rules.base import (
    PERF_RECORD,
    PERFS_SYNTHESIS,
    compare,
    compare_slots,
    encoded,
    flags_are,
    misplaced,
    uapi,
)
from perfconform.recorders.rules.history import FORK_EXEC
from perfconform.recorders.rules.origins import DYING_WORKER
from perfconform.recorders.rules.run import MAPS, Presence, Run, Who
from perfconform.recorders.scenarios.script import MAX_NAME
from perfconform.results.rule import Check, Level, Policy, Skipped, rule

_NAMESPACES_SIZE = 136
_NO_NAMESPACES = ((0, 0),) * len(SLOTS)
_MOST_WORKERS = 100
_IDLE_NAME = re.compile(rb"swapper(/\d+)?")
_WORK_ITEM = re.compile(rb"(?<=^kworker/)([^-+]*)[-+].*")
"""/proc appends a kernel worker's latest job to its name."""


def _known(run: Run, type: int) -> Iterator[tuple[Record, Who, Presence]]:
    """With each state in which the recorder can have found the task."""
    for record in run.synthesized:
        if record.type != type:
            continue
        presence = run.population.get(tid := record["tid"])
        if run.reads_proc_late and (states := tuple(run.history.states.get(tid, ()))):
            steady = bool(presence and presence.steady and not run.is_gone_before_scan(states[0]))
            name_known = presence is None or presence.name_known
            presence = Presence(states, steady, name_known)
        if presence:
            yield record, run.who(tid), presence


@rule(
    "synth.complete",
    Level.REQUIRED,
    source=f"{PERF_RECORD}, --synth",
    policy=Policy.NEEDS_SYNTHESIS,
)
def synth_complete(run: Run) -> Iterator[Check]:
    """Each chosen thread in /proc has a COMM record, and if asked a NAMESPACES. Under declared lazy
    synthesis, each that has a sample does."""
    workload, live = run.tids.get(WORKLOAD), {task.tid for task in run.evidence.live.tasks}
    has_scanned = any(record["pid"] != workload for record in run.synthesized)
    for tid, presence in run.population.items():
        missing = run.undescribed(tid)
        if tid == workload and not run.options.cpu_wide:
            if run.options.attaches or "namespaces" not in run.options:
                continue
            if run.is_lazy and tid not in run.sampled_threads:
                continue
            # The kernel names the workload when it calls exec, but says nothing of namespaces.
            missing = [type for type in missing if type == RecordType.NAMESPACES]
        elif not run.must_describe(presence.task):
            continue
        is_unseen = not any(run.synthesized_for(type, tid) for type in run.types_per_thread)
        if not presence.steady and (is_unseen or tid not in live):
            continue  # it was born after the scan, or may have died under it
        names = " and no ".join(type.name for type in missing)
        message = f"{run.who(tid)} has no synthesized {names} record"
        is_idle = not (run.synthesized if tid == workload else has_scanned)
        cause = "it synthesizes no record of the tasks in /proc" if is_idle else None
        yield run.who(tid).finding(message, missing[0].name, cause=cause) if missing else None


@rule(
    "synth.only",
    Level.REQUIRED,
    source=f"{PERF_RECORD}, --synth and --tail-synthesize",
    policy=Policy.NEEDS_SYNTHESIS,
)
def synth_only(run: Run) -> Iterator[Check]:
    """Nothing is synthesized for a task that did not exist, and no EXIT for one that still does."""
    for record in run.synthesized:
        tid = record["tid"]
        who, presence = run.who(tid), run.population.get(tid)
        if record.type == RecordType.EXIT:
            yield misplaced(record, who, f"{who}: the {record} does not come from the kernel")
        elif _names_idle_task(record):
            yield None
        elif presence is None and not (run.born_at_start(tid) or _is_born_later(run, record)):
            yield misplaced(record, who, f"the {record} is about thread {tid}, which did not exist")
        else:
            yield None


def _names_idle_task(record: Record) -> bool:
    """It has samples as thread 0, though /proc does not list it."""
    is_idle = record.type == RecordType.COMM and record["pid"] == record["tid"] == 0
    return is_idle and bool(_IDLE_NAME.fullmatch(record["comm"]))


def _is_born_later(run: Run, record: Record) -> bool:
    """Whether a recorder that reads /proc late can have found a task that is younger than it."""
    tid, recorders = record["tid"], [session.pid for session in run.evidence.sessions]
    is_known = tid in run.roles or record["pid"] in recorders
    is_known |= any(r.time for r in run.about(RecordType.FORK, tid))
    # The kernel starts workers at any time, and tells only whoever listens on that CPU.
    sees_kernel = any(task.kernel for task in run.evidence.live.tasks)
    is_next = 0 < tid - run.evidence.live.last_pid <= len(run.evidence.acts) + _MOST_WORKERS
    return run.reads_proc_late and (is_known or (sees_kernel and is_next))


@rule("synth.fork", Level.REQUIRED, source=f"{PERFS_SYNTHESIS}, perf_event__synthesize_fork")
def synth_fork(run: Run) -> Iterator[Check]:
    """A synthesized FORK names the task's process, and as its parent a thread of its parent
    process. For a thread that is no leader, one of its own process will do."""
    known = list(_known(run, RecordType.FORK))
    for record, who, presence in known:
        task = presence.task
        parents = [task.pid] * (task.tid != task.pid) + [state.ppid for state in presence.states]
        if run.reads_proc_late and task.ppid in run.ended:
            parents.append(record["ppid"])  # an orphan has been adopted
        wrong = compare(record, who, {"pid": [task.pid], "ppid": parents})
        threads = [record["ppid"]]
        if record["ptid"] != record["ppid"]:
            threads += run.history.threads_of(record["ppid"])
        yield wrong or compare(record, who, {"ptid": threads} | flags_are(record, FORK_EXEC, 0))
    if not known and "synth.fork" in run.scenario.rules:
        yield Skipped("the recorder synthesizes no FORK records")


@rule("synth.comm", Level.REQUIRED, source=uapi("PERF_RECORD_COMM"), policy=Policy.NEEDS_SYNTHESIS)
def synth_comm(run: Run) -> Iterator[Check]:
    """A synthesized COMM record holds the thread's process id and its name, byte for byte, and has
    no exec flag."""
    for record, who, presence in _known(run, RecordType.COMM):
        names = _names(record, presence.states) if presence.name_known else [record["comm"]]
        if run.synthesizes_at_end and record["comm"] not in names:
            names = encoded([presence.task.name])
        fields = {"pid": [presence.task.pid], "comm": names}
        yield compare(record, who, {**fields, **flags_are(record, 0)})


def _names(record: Record, states: tuple[Task, ...]) -> list[bytes]:
    names = encoded(task.name for task in states)
    if not states[0].kernel:
        return names
    names += [name[:MAX_NAME] for name in names]
    if record["comm"] == DYING_WORKER and names[0].startswith(b"kworker/"):
        return [DYING_WORKER]
    stems = {_WORK_ITEM.sub(rb"\1", name) for name in names}
    return [record["comm"]] if _WORK_ITEM.sub(rb"\1", record["comm"]) in stems else names


@rule(
    "namespaces.match-proc",
    Level.REQUIRED,
    source="perf_event_open(2), PERF_RECORD_NAMESPACES",
    policy=Policy.NEEDS_SYNTHESIS,
    needs=("namespaces",),
)
def namespaces_match_proc(run: Run) -> Iterator[Check]:
    """Each slot of a synthesized NAMESPACES record holds the device and inode of the thread's
    /proc/PID/task/TID/ns link. For a thread that was exiting it may hold 0, as the link goes before
    the thread does."""
    for record, who, presence in _known(run, RecordType.NAMESPACES):
        yield compare(record, who, {"pid": [presence.task.pid]} | flags_are(record, 0))
        if presence.steady or record["tid"] in run.roles:  # others may have had unseen states
            gone = [_NO_NAMESPACES] if run.may_show_dying(record, presence.task) else []
            yield compare_slots(record, who, [*(t.namespaces for t in presence.states), *gone])


@rule(
    "namespaces.seven-slots",
    Level.RECOMMENDED,
    source=uapi("NR_NAMESPACES"),
    policy=Policy.NEEDS_SYNTHESIS,
    needs=("namespaces",),
)
def namespaces_seven_slots(run: Run) -> Iterator[Check]:
    """A NAMESPACES record has 7 slots, none for time, in 136 bytes and the sample-id trailer."""
    trailers: dict[tuple[str, ...], int] = {}
    for record in run.of_type(RecordType.NAMESPACES):
        if record.attribute is None:  # so the size of its trailer is unknown
            continue
        layout = tuple(record.sample_id)
        if layout not in trailers:
            trailers[layout] = len(record.span("sample_id")) if layout else 0
        size = _NAMESPACES_SIZE + trailers[layout]
        allowed = {"nr_namespaces": [len(SLOTS)], "header.size": [size]}
        yield compare(record, run.who(record["tid"]), allowed)


@rule(
    "synth.sample-id",
    Level.RECOMMENDED,
    source=uapi("struct sample_id"),
    policy=Policy.NEEDS_SYNTHESIS,
)
def synth_sample_id(run: Run) -> Iterator[Check]:
    """The trailer of a synthesized record names no other task, and no CPU that does not exist."""
    for record in [*run.kernel_maps, *run.synthesized]:
        own = {f"sample_id.{field}": [0, record[field]] for field in ("pid", "tid")}
        unset = {
            "sample_id.cpu": [*range(run.evidence.machine.cpus_present), 2**32 - 1, -1],
            "sample_id.res": [0],
        }
        yield compare(record, run.who(record["tid"]), own | unset)


@rule(
    "synth.any-workers",
    Level.REQUIRED,
    source=f"{PERF_RECORD}, --num-thread-synthesize",
    policy=Policy.NEEDS_SYNTHESIS,
)
def synth_any_workers(run: Run) -> Iterator[Check]:
    """Any number of synthesis workers gives the same records, the recorders' own tasks aside."""
    if run.first is None or "num-thread-synthesize" not in run.options or run.is_lazy:
        return
    for tid, presence in run.population.items():
        if presence.steady and not (run.born_at_start(tid) or presence.task.kernel):
            for type in (*run.types_per_thread, RecordType.MMAP2):
                own, first = (
                    Counter(map(_content, each.synthesized_for(type, tid)))
                    for each in (run, run.first)
                )
                kind = "map" if type in MAPS else type.name
                message = f"{run.who(tid)}: its {kind} records depend on the number of workers"
                yield None if own == first else run.who(tid).finding(message, type.name)


def _content(record: Record) -> str:
    return repr((record.misc, record.fields | {"time": 0}))
