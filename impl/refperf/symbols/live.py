"""What /proc still knows about a recorded task, and about the containers that are running."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from refperf.symbols.identity import same_inode_number
from refperf.symbols.model import Mapping, Task
from refperf.symbols.root import Root, open_regular


@dataclass(frozen=True)
class LiveTask:
    """A running task that is shown to be the recorded one, and not a later owner of its id."""

    tid: int
    inner_pid: int
    root_path: bytes

    @property
    def root(self) -> Root:
        return Root(b"/proc/%d/root" % self.tid)

    def open_mapped(self, mapping: Mapping) -> BinaryIO | None:
        """This needs privilege, but finds a file that is deleted, replaced or mounted over."""
        return open_regular(b"/proc/%d/map_files/%x-%x" % (self.tid, mapping.start, mapping.end))


def find_live(task: Task) -> LiveTask | None:
    """The task itself or, if it has exited, another thread of its process."""
    try:
        tids = [int(name) for name in os.listdir(f"/proc/{task.process.pid}/task")]
    except OSError:
        return None
    for tid in sorted(tids, key=lambda tid: tid != task.tid):
        with suppress(OSError):
            if task.mount_namespace not in (None, mount_namespace(tid)):
                continue
            if maps := Path(f"/proc/{tid}/maps").read_bytes():
                if not _has_recorded_mapping(maps, task):
                    return None
                return LiveTask(tid, _inner_pid(tid), os.readlink(b"/proc/%d/root" % tid))
    return None


def mount_namespace(tid: int | str) -> int:
    return os.stat(f"/proc/{tid}/ns/mnt").st_ino


def running_roots() -> Iterator[tuple[int, Root]]:
    """Each distinct root directory of a running process, with its mount namespace."""
    seen = set()
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            directory = os.fsencode(f"/proc/{pid}/root")
            namespace, status = mount_namespace(pid), os.stat(directory)
            if (key := (namespace, status.st_dev, status.st_ino)) not in seen:
                seen.add(key)
                yield namespace, Root(directory)


def _has_recorded_mapping(maps: bytes, task: Task) -> bool:
    """Whether some file is mapped where the recording says that it was."""
    for line in maps.split(b"\n"):
        fields = line.split(maxsplit=5)
        if len(fields) < 6:
            continue
        start = int(fields[0].partition(b"-")[0], 16)
        recorded = task.process.mappings.find(start)
        if recorded is None or not recorded.is_file:
            continue
        if recorded.offset + start - recorded.start != int(fields[2], 16):
            continue
        if recorded.inode:
            if same_inode_number(recorded.inode.number, int(fields[4])):
                return True
        elif fields[5].removesuffix(b" (deleted)").endswith(recorded.name):
            return True
    return False


def _inner_pid(tid: int) -> int:
    """The process's id in its innermost pid namespace: what its getpid() returns."""
    lines = Path(f"/proc/{tid}/status").read_bytes().split(b"\n")
    ids = [line for line in lines if line.startswith((b"Tgid:", b"NStgid:"))]
    return int(ids[-1].split()[-1])
