"""What the recorder itself writes about the threads that existed before it."""

import re
from collections.abc import Iterator

from perfconform.evidence.conditions import SLOTS, WORKLOAD
from perfconform.evidence.schema import Task
from perfconform.perfdata import Record, RecordType
from perfconform.recorders.rules.base import (
    FILE_FORMAT,
    PERF_RECORD,
    compare,
    compare_slots,
    encoded,
    misplaced,
    uapi,
)
from perfconform.recorders.rules.run import MAPS, Presence, Run, Who, is_kernel_map, subject_of
from perfconform.recorders.scenarios.script import MAX_NAME
from perfconform.results.rule import Check, Level, rule

FORK_EXEC = 1 << 13

_NAMESPACES_SIZE = 136
_WORK_ITEM = re.compile(rb"(?<=^kworker/)([^-+]*)[-+].*")
"""/proc appends a kernel worker's latest job to its name."""


def _known(run: Run, type: int) -> Iterator[tuple[Record, Who, Presence]]:
    for record in run.synthesized:
        if record.type == type and (presence := run.population.get(record["tid"])):
            yield record, run.who(record["tid"]), presence


@rule("synth.complete", Level.REQUIRED, source=f"{PERF_RECORD}, --synth")
def synth_complete(run: Run) -> Iterator[Check]:
    """Each chosen thread in /proc has a COMM, and as asked a FORK and a NAMESPACES record."""
    workload, live = run.tids.get(WORKLOAD), {task.tid for task in run.evidence.live.tasks}
    for tid, presence in run.population.items():
        missing = [type for type in run.types_per_thread if not run.synthesized_for(type, tid)]
        if tid == workload and not run.options.cpu_wide:
            if run.options.attaches or "namespaces" not in run.options:
                continue
            # The kernel names the workload when it calls exec, but says nothing of namespaces.
            missing = [type for type in missing if type == RecordType.NAMESPACES]
        elif not run.wants(presence.task):
            continue
        if not presence.steady and (missing == [*run.types_per_thread] or tid not in live):
            continue  # it was born after the scan, or may have died under it
        names = " and no ".join(type.name for type in missing)
        message = f"{run.who(tid)} has no synthesized {names} record"
        yield run.who(tid).finding(message, missing[0].name) if missing else None


@rule("synth.only", Level.REQUIRED, source=f"{PERF_RECORD}, -a, -p and -t")
def synth_only(run: Run) -> Iterator[Check]:
    """Nothing is synthesized for a task that did not exist or was not chosen, and never an EXIT."""
    for record in run.synthesized:
        tid = record["tid"]
        who, presence = run.who(tid), run.population.get(tid)
        if record.type == RecordType.EXIT:
            yield misplaced(record, who, f"{who}: the {record} does not come from the kernel")
        elif presence is None and not (run.born_at_start(tid) and run.options.cpu_wide):
            yield misplaced(record, who, f"the {record} is about thread {tid}, which did not exist")
        elif presence is not None and run.wants(presence.task) is False:
            yield misplaced(record, who, f"the {record} is about {who}, which was not chosen")
        else:
            yield None


@rule("synth.fork", Level.REQUIRED, source=uapi("PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC"))
def synth_fork(run: Run) -> Iterator[Check]:
    """A leader's parent is its ppid, a thread's is its leader, and no maps are inherited."""
    for record, who, presence in _known(run, RecordType.FORK):
        parents = [t.ppid if t.tid == t.pid else t.pid for t in presence.states]
        fields = {"pid": [presence.task.pid], "ppid": parents, "ptid": parents, "time": [0]}
        yield compare(record, who, fields | {"header.misc": [FORK_EXEC]})


@rule("synth.comm", Level.REQUIRED, source=uapi("PERF_RECORD_COMM"))
def synth_comm(run: Run) -> Iterator[Check]:
    """A COMM record holds the thread's process id, and its name byte for byte."""
    for record, who, presence in _known(run, RecordType.COMM):
        names = _names(record, presence.states) if presence.name_known else [record["comm"]]
        yield compare(record, who, {"pid": [presence.task.pid], "comm": names, "header.misc": [0]})


def _names(record: Record, states: tuple[Task, ...]) -> list[bytes]:
    names = encoded(task.name for task in states)
    if not states[0].kernel:
        return names
    names += [name[:MAX_NAME] for name in names]
    stems = {_WORK_ITEM.sub(rb"\1", name) for name in names}
    return [record["comm"]] if _WORK_ITEM.sub(rb"\1", record["comm"]) in stems else names


@rule(
    "namespaces.match-proc",
    Level.REQUIRED,
    source="perf_event_open(2), PERF_RECORD_NAMESPACES",
    needs=("namespaces",),
)
def namespaces_match_proc(run: Run) -> Iterator[Check]:
    """Each slot holds the device and inode of the thread's /proc/PID/task/TID/ns link."""
    for record, who, presence in _known(run, RecordType.NAMESPACES):
        yield compare(record, who, {"pid": [presence.task.pid], "header.misc": [0]})
        if presence.steady or record["tid"] in run.roles:  # others may have been half gone
            yield compare_slots(record, who, [task.namespaces for task in presence.states])


@rule("namespaces.seven-slots", Level.REQUIRED, source=uapi("NR_NAMESPACES"), needs=("namespaces",))
def namespaces_seven_slots(run: Run) -> Iterator[Check]:
    """A NAMESPACES record has 7 slots, none for time, in 136 bytes and the sample-id trailer."""
    trailers: dict[tuple[str, ...], int] = {}
    for record in run.of_type(RecordType.NAMESPACES):
        layout = tuple(record.sample_id)
        if layout not in trailers:
            trailers[layout] = len(record.span("sample_id")) if layout else 0
        size = _NAMESPACES_SIZE + trailers[layout]
        allowed = {"nr_namespaces": [len(SLOTS)], "header.size": [size]}
        yield compare(record, run.who(record["tid"]), allowed)


@rule("synth.order", Level.REQUIRED, source=f"{FILE_FORMAT}, PERF_RECORD_FINISHED_INIT")
def synth_order(run: Run) -> Iterator[Check]:
    """Synthesized records have time 0 and come first, and a thread's FORK comes before the rest.

    A reader starts a thread afresh at its FORK, and applies a late record to nothing.
    """
    position = {id(record): number for number, record in enumerate(run.records)}
    later = [*run.live, *run.of_type(RecordType.SAMPLE, RecordType.FINISHED_INIT)]
    start = min(later, key=lambda record: position[id(record)], default=None)
    for record in [*run.kernel_maps, *run.synthesized]:
        who, here = run.who(record["tid"]), position[id(record)]
        owner = record["pid"] if record.type == RecordType.FORK else subject_of(record)[1]
        forks = [] if is_kernel_map(record) else run.synthesized_for(RecordType.FORK, owner)
        fork = next(iter(forks), None)
        if start is not None and here > position[id(start)]:
            yield misplaced(record, who, f"{who}: the synthesized {record} comes after the {start}")
        elif fork is not None and here < position[id(fork)]:
            yield misplaced(
                record, who, f"{who}: the {record} comes before the {fork}, which resets it"
            )
        else:
            yield compare(record, who, {"sample_id.time": [0]})


@rule("synth.task-first", Level.RECOMMENDED, source=f"{FILE_FORMAT}, PERF_RECORD_MMAP2")
def synth_task_first(run: Run) -> Iterator[Check]:
    """A process's COMM and NAMESPACES precede its maps, so a reader knows whose files they are."""
    mapped: dict[int, Record] = {}
    for record in run.synthesized:
        if record.type in MAPS:
            mapped.setdefault(record["pid"], record)
        elif record is run.synthesized_for(record.type, record["tid"])[0]:
            first_map = mapped.get(record["tid"])
            who = run.who(record["tid"])
            message = f"{who}: the {record} comes after the {first_map}"
            yield misplaced(record, who, message) if first_map else None


@rule("synth.sample-id", Level.RECOMMENDED, source=uapi("struct sample_id"))
def synth_sample_id(run: Run) -> Iterator[Check]:
    """The trailer of a synthesized record names no other task: its ids are zero or its own."""
    for record in [*run.kernel_maps, *run.synthesized]:
        own = {f"sample_id.{field}": [0, record[field]] for field in ("pid", "tid")}
        unset = {"sample_id.cpu": [0, 2**32 - 1, -1], "sample_id.res": [0]}
        yield compare(record, run.who(record["tid"]), own | unset)


@rule("synth.any-workers", Level.REQUIRED, source=f"{PERF_RECORD}, --num-thread-synthesize")
def synth_any_workers(run: Run) -> Iterator[Check]:
    """Any number of synthesis workers gives the same records, the recorders' own tasks aside."""
    if run.first is None or "num-thread-synthesize" not in run.options:
        return
    for tid, presence in run.population.items():
        if presence.steady and not (run.born_at_start(tid) or presence.task.kernel):
            for type in (*run.types_per_thread, RecordType.MMAP2):
                own, first = (
                    [(r.misc, r.fields) for r in each.synthesized_for(type, tid)]
                    for each in (run, run.first)
                )
                kind = "map" if type in MAPS else type.name
                message = f"{run.who(tid)}: its {kind} records depend on the number of workers"
                yield None if own == first else run.who(tid).finding(message, type.name)
