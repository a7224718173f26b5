"""/proc at one moment.

The agent copies the lines of the maps, and the host parses them: Python is very slow when emulated.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from perfconform.agent import procfs
from perfconform.evidence.schema import Task


@dataclass
class Snapshots:
    """Those of one case, in a form that is quick to write as JSON."""

    taken: dict[str, tuple[list[Task], list[tuple[int, int]], int]] = field(default_factory=dict)
    """By field of the evidence: the tasks, each process with its place in `maps`, the last pid."""
    maps: list[list[procfs.MapLine]] = field(default_factory=list)
    """Each only once: most processes are forks of the agent, and have the same."""

    def take(self, name: str, pids: Iterable[int], with_data_maps: bool) -> None:
        tasks: list[Task] = []
        spaces = []
        for pid in pids:
            if known := _known_kernel_thread(pid):
                tasks.append(known)
                continue
            tids = procfs.ids(f"/proc/{pid}/task")
            threads = [found for tid in tids if (found := procfs.task(pid, tid))]
            tasks += threads
            if running := [thread for thread in threads if not (thread.zombie or thread.kernel)]:
                if (lines := procfs.map_lines(running[0].tid, with_data_maps)) not in self.maps:
                    self.maps.append(lines)
                spaces.append((pid, self.maps.index(lines)))
        self.taken[name] = tasks, spaces, procfs.last_pid()


def as_evidence(taken: dict[str, Any], maps: list[list[procfs.MapLine]]) -> dict[str, Any]:
    """The evidence's fields as JSON, from those of `Snapshots` as JSON."""
    parsed = [[vars(procfs.mapping(*line)) for line in lines] for lines in maps]
    return {
        name: {
            "tasks": tasks,
            "spaces": [{"pid": pid, "maps": parsed[place]} for pid, place in spaces],
            "last_pid": last_pid,
        }
        for name, (tasks, spaces, last_pid) in taken.items()
    }


_KERNEL_THREADS: dict[int, tuple[int, bytes, Task]] = {}
"""By id: its open `comm` file, what that said, and the task. They are most of a guest's tasks."""

_MOST_KERNEL_THREADS = 256
"""Each takes one of the agent's file descriptors."""
_LONGEST_NAME = 128


def remember_kernel_threads(pids: Iterable[int]) -> None:
    """Spare later snapshots, in this process and in its forks, from reading these anew."""
    pids = set(pids)
    for pid in _KERNEL_THREADS.keys() - pids:
        os.close(_KERNEL_THREADS.pop(pid)[0])
    for pid in pids - _KERNEL_THREADS.keys():
        if len(_KERNEL_THREADS) < _MOST_KERNEL_THREADS:
            with suppress(FileNotFoundError, ProcessLookupError):
                _remember(pid)


def _remember(pid: int) -> None:
    with open(f"/proc/{pid}/comm", "rb", buffering=0) as comm:
        name, task = comm.read(_LONGEST_NAME), procfs.task(pid, pid)
        is_whole = task and task.kernel and not task.zombie and (0, 0) not in task.namespaces
        if task and is_whole and name == os.fsencode(f"{task.name}\n"):
            _KERNEL_THREADS[pid] = os.dup(comm.fileno()), name, task


def _known_kernel_thread(pid: int) -> Task | None:
    """It has no other threads and no maps. Its file fails once it is gone, whoever has its id."""
    if pid not in _KERNEL_THREADS:
        return None
    comm, name, known = _KERNEL_THREADS[pid]
    try:
        if os.pread(comm, _LONGEST_NAME, 0) == name:
            return known
    except ProcessLookupError:
        return None
    # A worker is named after its work. But one of the kernel's helpers may have called exec.
    found = procfs.stat(pid, pid)
    if found is None or not procfs.is_running_kernel_thread(found[1]):
        return None
    return replace(known, name=found[0])
