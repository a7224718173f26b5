"""Which records about tasks the recorder wrote itself, and which it copied from the kernel.

perf gives its own the time 0, and stores them before FINISHED_INIT. A recorder that gives them
real times is told by what they say: they describe what was there before any step.
"""

from collections.abc import Iterator, Sequence

from perfconform.common.grouping import by
from perfconform.evidence.conditions import WORKLOAD
from perfconform.evidence.schema import Evidence, Mapping
from perfconform.perfdata import Record, RecordType
from perfconform.perfdata.constants import MISC_CPUMODE_MASK
from perfconform.recorders.rules.history import (
    COMM_EXEC,
    MAPS,
    History,
    Key,
    align,
    is_data,
    key_of,
)

KERNEL, USER, GUEST_KERNEL = 1, 2, 4
TRACKING = (RecordType.FORK, RecordType.EXIT, RecordType.COMM, RecordType.NAMESPACES, *MAPS)
DYING_WORKER = b"kworker/dying"
"""The name that an idle kworker gives itself, at any time, just before it exits."""

_AFTER_INIT = (RecordType.SAMPLE, RecordType.FINISHED_ROUND)


def is_kernel_map(record: Record) -> bool:
    in_kernel = record.misc & MISC_CPUMODE_MASK in (KERNEL, GUEST_KERNEL)
    return record.type in MAPS and (in_kernel or record["pid"] == -1)


def end_of_init(records: Sequence[Record]) -> int:
    """How many records precede FINISHED_INIT. 0 if it does not precede all samples and rounds."""
    for number, record in enumerate(records):
        if record.type == RecordType.FINISHED_INIT or record.type in _AFTER_INIT:
            return 0 if record.type in _AFTER_INIT else number
    return 0


def by_recorder(
    records: Sequence[Record], evidence: Evidence, history: History, is_lazy: bool
) -> set[int]:
    """The `id` of each record that the recorder wrote."""
    init = records[: end_of_init(records)]
    tracking = [record for record in records if record.type in TRACKING]
    own = [record for record in tracking if record.time == 0 or is_kernel_map(record)]
    # Under tail synthesis FINISHED_INIT comes last, and only the time tells.
    if not any(record.time == 0 and not is_kernel_map(record) for record in own):
        own += [record for record in init if record.type in TRACKING]
    ids = set(map(id, own))
    rest = [r for r in tracking if id(r) not in ids and r.type != RecordType.EXIT]
    rest = [record for record in rest if record.fields.get("comm") != DYING_WORKER]
    rest.sort(key=lambda record: record.time or 0)
    described = set(map(_subject, own))
    stamped = list(_of_older_tasks(rest, described, evidence, history, is_lazy))
    if not any(record.time == 0 and not is_kernel_map(record) for record in own):
        of_own_tasks = list(_of_own_tasks(rest, evidence))
        types = {record.type for record in of_own_tasks}
        # The kernel would have written a FORK record along with the namespaces.
        if stamped or (RecordType.NAMESPACES in types and RecordType.FORK not in types):
            stamped += of_own_tasks
    return ids | set(map(id, stamped))


def _subject(record: Record) -> Key:
    type, tid, address = key_of(record)
    return type, record["pid"] if address else tid, address


def _of_older_tasks(
    records: list[Record], described: set[Key], evidence: Evidence, history: History, is_lazy: bool
) -> Iterator[Record]:
    """For each task or map that is older than the recorder, the first record that no step wrote."""
    tasks = {task.tid for task in evidence.before.tasks}
    spaces = {space.pid: space.maps for space in evidence.before.spaces}
    mapped = {id for type, id, _ in described if type == RecordType.MMAP2}
    records = [r for r in records if r["tid"] in tasks or not _grew(r, spaces.get(r["pid"], ()))]
    for (type, id, address), own in by(_subject, _without_maps_of_new_programs(records)).items():
        is_older = id in tasks
        if type == RecordType.MMAP2:
            # A new map can merge with an older one that the recorder had no reason to describe.
            is_older = id not in mapped and any(
                m.start <= address < m.end for m in spaces.get(id, ())
            )
        if not is_older or (type, id, address) in described:
            continue
        causes = history.causes.get(key_of(own[0]), [])
        if len(own) > len(causes) and not is_lazy:
            yield own[0]
            continue
        spare = (r for r, cause in zip(own, align(own, causes), strict=True) if cause is None)
        yield from [r for r in spare if not causes or history.is_true(r)][:1]


def _without_maps_of_new_programs(records: list[Record]) -> Iterator[Record]:
    """Where addresses are not randomized, they lie just where the older ones did."""
    replaced = set()
    for record in records:
        if record.type == RecordType.COMM and record.misc & COMM_EXEC:
            replaced.add(record["pid"])
        if not (record.type in MAPS and record["pid"] in replaced):
            yield record


def _grew(record: Record, maps: Sequence[Mapping]) -> bool:
    """Whether it is of data that reach beyond an older map, as a new thread's arena can."""
    if record.type not in MAPS or not is_data(record):
        return False
    return any(m.start <= record["addr"] < m.end < record["addr"] + record["len"] for m in maps)


def _of_own_tasks(records: list[Record], evidence: Evidence) -> Iterator[Record]:
    """Those of the recorder's own processes, the workload among them until it calls exec."""
    own = {task.tid for task in evidence.live.tasks} - {t.tid for t in evidence.before.tasks}
    own -= {act.task.tid for act in evidence.acts if act.role != WORKLOAD}
    for record in records:
        if record.type == RecordType.COMM and record.misc & COMM_EXEC:
            own.discard(record["tid"])
        elif record["tid"] in own:
            yield record
