"""How perf happens to write what a reader would understand just as well in another way."""

from collections.abc import Iterator

from perfconform.perfdata import Record, RecordType
from perfconform.perfdata.constants import MISC_CPUMODE_MASK
from perfconform.recorders.rules.base import (
    PERF_RECORD,
    PERFS_RECORDER,
    PERFS_SYNTHESIS,
    compare,
    misplaced,
    wrong_field,
)
from perfconform.recorders.rules.expected import accounts, paired
from perfconform.recorders.rules.history import DATA, FORK_EXEC, MAPS, is_data
from perfconform.recorders.rules.maps import TIMED_OUT, AddressSpaces, timeout_is_zero
from perfconform.recorders.rules.origins import end_of_init, is_kernel_map
from perfconform.recorders.rules.run import Run, subject_of
from perfconform.results.rule import Check, Level, Policy, rule


@rule(
    "synth.order",
    Level.SAME_AS_PERF,
    source=f"{PERFS_SYNTHESIS}; {PERFS_RECORDER}, record__synthesize",
    policy=Policy.NEEDS_SYNTHESIS,
)
def synth_order(run: Run) -> Iterator[Check]:
    """Synthesized records have time 0 and come first, unless they were asked for at the end, and a
    thread's FORK comes before the rest."""
    position = {id(record): number for number, record in enumerate(run.records)}
    later = [*run.live, *run.of_type(RecordType.SAMPLE)]
    later += [run.records[init]] if (init := end_of_init(run.records)) else []
    start = min(later, key=lambda record: position[id(record)], default=None)
    if run.reads_proc_late_on_purpose:
        start = None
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


@rule(
    "synth.task-first",
    Level.SAME_AS_PERF,
    source=f"{PERFS_SYNTHESIS}, __event__synthesize_thread",
    policy=Policy.NEEDS_SYNTHESIS,
)
def synth_task_first(run: Run) -> Iterator[Check]:
    """A process's synthesized COMM and NAMESPACES records precede its synthesized maps."""
    mapped: dict[int, Record] = {}
    for record in run.synthesized:
        if record.type in MAPS:
            mapped.setdefault(record["pid"], record)
        elif record is run.synthesized_for(record.type, record["tid"])[0]:
            first_map = mapped.get(record["tid"])
            who = run.who(record["tid"])
            message = f"{who}: the {record} comes after the {first_map}"
            yield misplaced(record, who, message) if first_map else None


@rule("synth.every-fork", Level.SAME_AS_PERF, source=f"{PERF_RECORD}, --synth")
def synth_every_fork(run: Run) -> Iterator[Check]:
    """In a recording of whole CPUs, each thread that is synthesized has a FORK record too."""
    for tid, presence in run.population.items() if run.options.cpu_wide else ():
        if presence.steady and run.must_describe(presence.task) and run.about(RecordType.COMM, tid):
            message = f"{run.who(tid)} has no synthesized FORK record"
            has_one = run.is_described(RecordType.FORK, tid)
            yield None if has_one else run.who(tid).finding(message, "FORK")


@rule("synth.spelling", Level.SAME_AS_PERF, source=PERFS_SYNTHESIS, policy=Policy.NEEDS_SYNTHESIS)
def synth_spelling(run: Run) -> Iterator[Check]:
    """A synthesized record about a task has no CPU mode. A FORK has time 0 and the flag against
    inheriting maps, and names a leader as the parent. A map is whole and its leader's, has its
    inode and flags, and is marked if it is data."""
    spaces = AddressSpaces(run)
    for record in run.synthesized:
        who, pid, tid = run.who(record["tid"]), record["pid"], record["tid"]
        if record.type == RecordType.FORK:
            parent = pid if pid != tid and pid in run.population else record["ppid"]
            if (known := run.population.get(tid)) and known.task.pid != pid:
                parent = record["ppid"]  # synth.fork says so
            fields = {"header.misc": [FORK_EXEC], "time": [0], "ppid": [parent], "ptid": [parent]}
            yield compare(record, who, fields)
        elif record.type not in MAPS:
            yield compare(record, who, {"header.misc": [record.misc & ~MISC_CPUMODE_MASK]})
        elif not record.misc & TIMED_OUT:
            misc = record.misc | DATA * is_data(record)
            yield compare(record, who, {"tid": [pid], "header.misc": [misc]}) or _whole(
                run, spaces, record
            )


def _whole(run: Run, spaces: AddressSpaces, record: Record) -> Check:
    if is_data(record) or run.reads_proc_late or run.born_at_start(record["pid"]):
        return None  # it may have changed since the evidence was taken
    who = run.who(record["pid"])
    if record["pid"] not in spaces.before:
        return None
    maps = spaces.possible(record["pid"], record["addr"])
    if maps and record.fields.get("flags") == 0:
        return wrong_field(record, who, "flags", "0", "MAP_SHARED or MAP_PRIVATE")
    findings = [
        compare(record, who, {"addr": [m.start], "len": [m.end - m.start], "ino": [m.inode]})
        for m in maps
    ]
    return findings[0] if findings and None not in findings else None


@rule("maps.timeout-obeyed", Level.SAME_AS_PERF, source=f"{PERF_RECORD}, --proc-map-timeout")
def maps_timeout_obeyed(run: Run) -> Iterator[Check]:
    """With a proc-map-timeout of 0, the recorder stops short in each process's maps, and says so
    with the PROC_MAP_PARSE_TIMEOUT flag."""
    for pid in sorted(AddressSpaces(run).chosen()) if timeout_is_zero(run) else ():
        stopped = any(r.misc & TIMED_OUT for r in run.synthesized_for(RecordType.MMAP2, pid))
        message = f"{run.who(pid)}: no time was allowed, and no record says that it ran out"
        yield None if stopped else run.who(pid).finding(message, "MMAP2", field="header.misc")


@rule("live.spelling", Level.SAME_AS_PERF, source="kernel/events/core.c, perf_event_task_output")
def live_spelling(run: Run) -> Iterator[Check]:
    """The kernel's records about a task have no CPU mode, and an EXIT names the parent of the
    process in both parent fields."""
    tasks = RecordType.FORK, RecordType.EXIT, RecordType.COMM, RecordType.NAMESPACES
    for record, due in paired(run, *tasks):
        fields = {"header.misc": [record.misc & ~MISC_CPUMODE_MASK]}
        if record.type == RecordType.EXIT:
            fields |= {"ppid": [due.act.task.ppid], "ptid": [due.act.task.ppid]}
        yield compare(record, run.who(record["tid"]), fields)


@rule(
    "records.as-asked",
    Level.SAME_AS_PERF,
    source=f"{PERF_RECORD}, -p, -t, --data and --synth",
    policy=Policy.BY_CHANCE,
)
def records_as_asked(run: Run) -> Iterator[Check]:
    """There are records only of the tasks that the flags choose, and of data maps only if they
    are asked for."""
    chosen = set(AddressSpaces(run).chosen())
    # A scan at the end may describe those that inherited the events.
    followed = {record["tid"] for record in run.live if record.type == RecordType.FORK}
    for record in run.synthesized:
        who, presence = run.who(record["tid"]), run.population.get(record["tid"])
        is_followed = run.reads_proc_late and record["tid"] in followed
        if presence is not None and run.wants(presence.task) is False and not is_followed:
            yield misplaced(record, who, f"the {record} is about {who}, which was not chosen")
        elif record.type in MAPS and not run.wants_maps and not run.born_at_start(record["pid"]):
            message = f"{who}: the {record} is of a process whose maps were not asked for"
            yield None if record["pid"] in chosen else misplaced(record, who, message)
        else:
            yield None
    for record in (record for book in accounts(run).values() for record in book.unasked):
        who = run.who(record["tid"])
        if record.type != RecordType.NAMESPACES or "namespaces" in run.options:
            yield misplaced(record, who, f"the {record} is about {who}, which was not chosen")
    if not run.options.allows_data_maps:
        for record in filter(is_data, [*run.synthesized, *run.live]):
            who = run.who(record["pid"])
            if not record.misc & TIMED_OUT:
                yield misplaced(record, who, f"{who}: the {record} is of data, without -d")
