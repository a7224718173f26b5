"""/proc at one moment.

The agent copies the lines of the maps, and the host parses them: Python is very slow when emulated.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from perfconform.agent import procfs
from perfconform.evidence.schema import Task


class _Taken(NamedTuple):
    tasks: list[int]
    """Places in the list of all tasks."""
    spaces: list[tuple[int, int]]
    """Each process, with a place in the list of all maps."""
    last_pid: int


class Snapshots:
    """Those of one case. What they have in common is kept once, which is quicker to hand in."""

    def __init__(self) -> None:
        self._taken: dict[str, _Taken] = {}
        self._tasks: list[Task] = []
        self._maps: list[list[procfs.MapLine]] = []
        self._latest: dict[int, int] = {}
        """By thread id: a place in `_tasks`."""

    def take(
        self, name: str, pids: Iterable[int], with_data_maps: bool, is_at_rest: bool = False
    ) -> None:
        """`name` is the field of the evidence. `is_at_rest` says that no step was taken since the
        last snapshot, so that the agent and its actors have their names and namespaces still."""
        parked = self._own_threads() if is_at_rest else {}
        tasks: list[int] = []
        spaces = []
        for pid in pids:
            if known := _known_kernel_thread(pid):
                tasks.append(self._place(known))
                continue
            tids = procfs.ids(f"/proc/{pid}/task")
            same = parked if pid in parked and _is_alive(pid) else {}
            threads = [found for tid in tids if (found := same.get(tid) or procfs.task(pid, tid))]
            tasks += map(self._place, threads)
            if running := [thread for thread in threads if not (thread.zombie or thread.kernel)]:
                if (lines := procfs.map_lines(running[0].tid, with_data_maps)) not in self._maps:
                    self._maps.append(lines)
                spaces.append((pid, self._maps.index(lines)))
        self._taken[name] = _Taken(tasks, spaces, procfs.last_pid())

    def as_json(self) -> dict[str, Any]:
        """What `as_evidence` takes."""
        return {"taken": self._taken, "tasks": self._tasks, "maps": self._maps}

    def _place(self, task: Task) -> int:
        place = self._latest.get(task.tid)
        if place is None or self._tasks[place] is not task:
            place = self._latest[task.tid] = len(self._tasks)
            self._tasks.append(task)
        return place

    def _own_threads(self) -> dict[int, Task]:
        """Those of this process, its parent, and what was below it."""
        family, parent, threads = {os.getpid()}, os.getppid(), {}
        for task in self._tasks:
            if task.ppid in family:
                family.add(task.pid)
            if task.pid in family or task.pid == parent:
                threads[task.tid] = task
        return threads


def _is_alive(pid: int) -> bool:
    """An actor can be killed without a step, as when memory runs out."""
    found = procfs.stat(pid, pid)
    return found is not None and found[1][0] not in "ZX"


def as_evidence(
    taken: dict[str, Any], tasks: list[Any], maps: list[list[procfs.MapLine]]
) -> dict[str, Any]:
    """The evidence's fields as JSON."""
    parsed = [[vars(procfs.mapping(*line)) for line in lines] for lines in maps]
    return {
        name: {
            "tasks": [tasks[place] for place in places],
            "spaces": [{"pid": pid, "maps": parsed[place]} for pid, place in spaces],
            "last_pid": last_pid,
        }
        for name, (places, spaces, last_pid) in taken.items()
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
