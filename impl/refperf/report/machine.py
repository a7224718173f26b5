"""The recorded machine at one moment: its tasks, with their names, maps and namespaces."""

import os
from collections import OrderedDict, defaultdict
from contextlib import suppress
from dataclasses import replace

from refperf.abi import NAMESPACE_SLOTS, Feature, Misc, RecordType, cpu_mode
from refperf.reader import Fields, Record, Recording
from refperf.report.integers import signed
from refperf.symbols.kernel import Kernel
from refperf.symbols.model import Inode, Mapping, Origin, Process, Task

NO_PID = 0xFFFF_FFFF
_MOUNT_SLOT = NAMESPACE_SLOTS.index("mnt")
_KSYMBOL_UNREGISTER = 1
_EXITED_KEPT = 4096
"""A task is still sampled for a moment after its EXIT."""
_GUEST_MODES = Misc.GUEST_KERNEL, Misc.GUEST_USER


def origin_of(recording: Recording) -> Origin:
    build_ids = defaultdict(set)
    for entry in recording.features.get(Feature.BUILD_ID) or ():
        if cpu_mode(entry["misc"]) not in _GUEST_MODES and any(entry["build_id"]):
            build_ids[entry["filename"]].add(entry["build_id"])
    hostname, release = map(recording.features.get, (Feature.HOSTNAME, Feature.OSRELEASE))
    finished = float("inf")
    with suppress(OSError):
        finished = os.stat(recording.path).st_mtime
    return Origin(
        os.fsdecode(hostname) if hostname else None,
        os.fsdecode(release) if release else None,
        finished,
        dict(build_ids),
    )


class Machine:
    """Takes records in time order."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._tasks: dict[int, Task] = {}
        self._exited: OrderedDict[int, Task] = OrderedDict()

    def task(self, pid: int, tid: int) -> Task:
        task = self._tasks.get(tid)
        if task is None or task.process.pid != pid:
            leader = None if tid == pid else self.task(pid, pid)
            task = self._tasks[tid] = Task(
                tid,
                leader.process if leader else Process(pid),
                _unnamed(tid) if tid else b"swapper",
                leader.mount_namespace if leader else None,
            )
        return task

    def apply(self, record: Record, fields: Fields) -> bool:
        """Whether the record changed anything."""
        if cpu_mode(record.misc) in _GUEST_MODES:
            return False
        match record.type:
            case RecordType.FORK:
                self._fork(record.misc, fields)
            case RecordType.EXIT:
                self._exit(fields["tid"])
            case RecordType.COMM:
                task = self.task(fields["pid"], fields["tid"])
                task.comm = fields["comm"]
                if record.misc & Misc.COMM_EXEC:
                    self._exited.pop(task.tid, None)  # another thread has taken its leader's id
                    task.before_exec = replace(task, before_exec=None)
                    task.process = Process(fields["pid"])
            case RecordType.NAMESPACES if len(fields["link_info"]) > _MOUNT_SLOT:
                inode = fields["link_info"][_MOUNT_SLOT]["ino"]
                self.task(fields["pid"], fields["tid"]).mount_namespace = inode or None
            case RecordType.MMAP | RecordType.MMAP2:
                mapping = _mapping(record.misc, fields)
                if cpu_mode(record.misc) == Misc.KERNEL or fields["pid"] == NO_PID:
                    self._kernel.add_mapping(mapping)
                else:
                    process = self.task(fields["pid"], fields["tid"]).process
                    process.mappings.add(mapping.start, mapping.end, mapping)
            case RecordType.KSYMBOL if not fields["flags"] & _KSYMBOL_UNREGISTER:
                self._kernel.add_symbol(fields["name"], fields["addr"], fields["len"])
            case _:
                return False
        return True

    def _exit(self, tid: int) -> None:
        if tid and (task := self._tasks.get(tid)):
            self._exited[tid] = task
            self._exited.move_to_end(tid)
        if len(self._exited) > _EXITED_KEPT:
            _, oldest = self._exited.popitem(last=False)
            if self._tasks.get(oldest.tid) is oldest:
                del self._tasks[oldest.tid]

    def _fork(self, misc: int, fields: Fields) -> None:
        pid, tid = fields["pid"], fields["tid"]
        if not tid:  # Every task outside the recorder's pid namespace has this id.
            return
        parent = self.task(fields["ppid"], fields["ptid"])
        # A synthesized FORK names the parent of a task that has long gone its own way.
        if not misc & Misc.FORK_EXEC:
            process = parent.process
            if process.pid != pid:
                process = Process(pid, process.mappings.copy())
            self._tasks[tid] = Task(tid, process, _unnamed(tid), parent.mount_namespace)
        child = self.task(pid, tid)
        if child.comm == _unnamed(tid) and parent.comm != _unnamed(parent.tid):
            child.comm = parent.comm


def _unnamed(tid: int) -> bytes:
    return b":%d" % signed(tid)


def _mapping(misc: int, fields: Fields) -> Mapping:
    inode = None
    if fields.get("ino"):
        # The kernel's device numbers have 12 and 20 bits.
        device = os.makedev(fields["maj"] & 0xFFF, fields["min"] & 0xFFFFF)
        generation = fields["ino_generation"]
        # Old versions of perf left the generation of a synthesized record uninitialized.
        inode = Inode(device, fields["ino"], 0 if generation >> 32 else generation)
    return Mapping(
        start=fields["addr"],
        end=fields["addr"] + fields["len"],
        offset=fields["pgoff"],
        path=fields["filename"],
        inode=inode,
        build_id=fields.get("build_id") or None,
        executable=not misc & Misc.MMAP_DATA,
    )
