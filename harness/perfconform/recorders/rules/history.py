"""What was ever true of each task, and which records its steps can make the kernel write."""

import mmap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from perfconform.common.text import as_bytes
from perfconform.evidence.schema import Act, Evidence, Mapping, Namespace, Task
from perfconform.perfdata import Record, RecordType
from perfconform.recorders.scenarios.steps.base import STEPS, Step
from perfconform.recorders.scenarios.steps.containers import ByEngine
from perfconform.recorders.scenarios.steps.tasks import Exec, Process

MAPS = (RecordType.MMAP, RecordType.MMAP2)
DATA = COMM_EXEC = FORK_EXEC = 1 << 13
"""One bit of `header.misc`, which means something else for each type."""
PATH_MAX = 4096
LONG_PATH = PATH_MAX - 8
"""The kernel keeps 8 bytes of its buffer for padding, and so writes `TOO_LONG` from here on."""
TOO_LONG = b"//toolong"

Key = tuple[RecordType, int, int]
"""A record type, the thread that the record is about, and for a map its address."""


class Cause(NamedTuple):
    """What makes the kernel write one record, if it is listening."""

    act: Act
    mapping: Mapping | None = None


class History:
    def __init__(self, evidence: Evidence) -> None:
        self.states: dict[int, list[Task]] = defaultdict(list)
        """By thread, from the start of the recording on."""
        self.maps: dict[int, list[Mapping]] = defaultdict(list)
        """By process: all that it had at some time."""
        self.causes: dict[Key, list[Cause]] = defaultdict(list)
        """In the order of the steps."""
        for snapshot in evidence.before, evidence.live:
            for task in snapshot.tasks:
                self.states[task.tid].append(task)
            for space in snapshot.spaces:
                self.maps[space.pid] += space.maps
        for act in evidence.acts:
            if act.phase not in ("before", "watched"):
                self._add(act)

    def _add(self, act: Act) -> None:
        task = act.task
        self.states[task.tid].append(task)
        self.maps[task.pid] += self.maps[task.ppid] if is_a(act, Process) else act.maps
        for type in STEPS[act.verb].records:
            if type != RecordType.MMAP2:
                self.causes[type, task.tid, 0] += [Cause(act)] * act.times
                continue
            for mapping in act.maps:
                if mapping.path != "[vsyscall]":  # no process ever maps it
                    self.causes[type, task.tid, mapping.start].append(Cause(act, mapping))

    def threads_of(self, pid: int) -> list[int]:
        return [tid for tid, states in self.states.items() if states and states[0].pid == pid]

    def is_true(self, record: Record) -> bool:
        """Whether it says something that was so at some time."""
        if record.type in MAPS:
            return any(describes(record, mapping) for mapping in self.maps.get(record["pid"], ()))
        causes = self.causes.get(key_of(record), ())
        if record.type == RecordType.EXIT or (
            record.type == RecordType.COMM and record.misc & COMM_EXEC
        ):
            return any(is_from(record, cause) for cause in causes)
        return any(_is_state(record, task) for task in self.states.get(record["tid"], ()))


def is_a(act: Act, *kinds: type[Step]) -> bool:
    return issubclass(STEPS[act.verb], kinds)


def key_of(record: Record) -> Key:
    if record.type in MAPS:
        return RecordType.MMAP2, record["tid"], record["addr"]
    return RecordType(record.type), record["tid"], 0


def is_data(record: Record) -> bool:
    """Whether it is the record of a map that cannot be executed."""
    if "prot" in record.fields:
        return not record["prot"] & mmap.PROT_EXEC
    return record.type in MAPS and bool(record.misc & DATA)


def slots_of(record: Record) -> tuple[Namespace, ...]:
    return tuple((link["dev"], link["ino"]) for link in record["link_info"][:7])


def describes(record: Record, mapping: Mapping) -> bool:
    """Whether a record gives the file and the offsets of a map, or of a part of it."""
    skipped = record["addr"] - mapping.start
    file = tuple(record.fields.get(name, 0) for name in ("maj", "min", "ino"))
    return (
        skipped >= 0
        and record["addr"] + record["len"] <= mapping.end
        and names_file(record, mapping)
        and file in ((0, 0, 0), (mapping.major, mapping.minor, mapping.inode))
        and (not mapping.inode or record["pgoff"] == mapping.offset + skipped)
    )


def names_file(record: Record, mapping: Mapping) -> bool:
    """The rules on maps say just where `//toolong` and `//anon` may stand for a path."""
    path = as_bytes(mapping.path)
    if record["filename"] == b"//anon":
        return not mapping.inode or mapping.huge or path.startswith(b"/anon_hugepage")
    return record["filename"] == path or (record["filename"] == TOO_LONG and len(path) >= LONG_PATH)


def _is_state(record: Record, task: Task) -> bool:
    if record["pid"] != task.pid:
        return False
    if record.type == RecordType.COMM:
        return bool(record["comm"] == as_bytes(task.name))
    if record.type == RecordType.NAMESPACES:
        return slots_of(record) == task.namespaces
    return record.type == RecordType.EXIT or record["ppid"] in (task.ppid, task.pid)


def is_from(record: Record, cause: Cause) -> bool:
    """Whether the kernel can have written this record for that cause."""
    if record.type == RecordType.FORK:
        return not record.misc & FORK_EXEC and _is_state(record, cause.act.task)
    if record.type != RecordType.EXIT and record.sample_id.get("tid") == 0:
        return False  # a task writes these about itself, or about its child
    if cause.mapping:
        return names_file(record, cause.mapping)
    is_exec = record.type == RecordType.COMM and is_a(cause.act, Exec, ByEngine)
    return bool(record.misc & COMM_EXEC) == is_exec and _is_state(record, cause.act.task)


def align(records: Sequence[Record], causes: Sequence[Cause]) -> Iterator[Cause | None]:
    """For each record, in time order, its cause. None for one that is left over."""
    next_cause = 0
    for number, record in enumerate(records):
        # A cause is passed over only if the records that are left do not need it.
        last = min(max(next_cause, len(causes) - len(records) + number), len(causes) - 1)
        found = next((n for n in range(next_cause, last + 1) if is_from(record, causes[n])), None)
        yield None if found is None else causes[found]
        next_cause = next_cause if found is None else found + 1
