"""Whom to record, and on which CPUs."""

import os

from refperf.errors import RefperfError, UsageError, warn
from refperf.record import system
from refperf.record.options import Options, cpu_list

EVERY_TASK = -1
_LISTINGS = 8


class Target:
    """Either every task on some CPUs, or existing tasks, or else the workload."""

    def __init__(self, options: Options) -> None:
        _require_own_proc()
        self.online = online_cpus()
        self.pids = sorted({_process_of(pid, "process") for pid in options.pids})
        self.tids = {tid: _process_of(tid, "thread") for tid in options.tids}
        self.attached = bool(self.pids or self.tids)
        asks_for_cpus = options.all_cpus or bool(options.cpus)
        if self.attached and asks_for_cpus:
            warn("-p and -t override -a and -C")
        self.cpu_wide = not self.attached and (asks_for_cpus or not options.workload)
        self.cpus = options.cpus if self.cpu_wide and options.cpus else self.online
        self.follows_children = bool(self.pids or not self.tids) and not options.no_inherit
        if offline := [cpu for cpu in self.cpus if cpu not in self.online]:
            online = ",".join(map(str, self.online))
            raise UsageError(f"CPU {offline[0]} is not online; these are: {online}")

    def threads(self) -> dict[int, list[int]]:
        """The threads of -p and -t as they are now, by process."""
        threads = {pid: list_threads(pid) for pid in self.pids}
        for tid, pid in self.tids.items():
            if pid not in self.pids:
                threads.setdefault(pid, []).append(tid)
        return threads


def online_cpus() -> tuple[int, ...]:
    listed = system.read_text("/sys/devices/system/cpu/online")
    return cpu_list(listed) if listed else tuple(range(os.cpu_count() or 1))


def list_threads(pid: int) -> list[int]:
    """The threads of a process, leader first.

    When a thread exits under a listing, the kernel finds its place again by counting, and skips
    threads that are alive. So one listing proves nothing until a second agrees with it.
    """
    seen: dict[str, None] = {}
    previous = [str(pid)]
    for _ in range(_LISTINGS):
        try:
            names = os.listdir(f"/proc/{pid}/task")
        except OSError:
            break
        seen.update(dict.fromkeys(names))
        if names == previous:
            break
        previous = names
    return [int(name) for name in seen]


def _process_of(tid: int, noun: str) -> int:
    field = system.status_field(tid, "Tgid")
    if not field:
        raise RefperfError(f"there is no {noun} {tid}")
    return int(field[0])


def _require_own_proc() -> None:
    """The kernel numbers tasks as our pid namespace does, so /proc has to do the same."""
    if system.status_field("self", "Pid") != [str(os.getpid())] or (
        len(system.status_field("self", "NSpid")) > 1
    ):
        raise RefperfError(
            "/proc is not mounted, or belongs to another pid namespace; "
            "mount this namespace's own, for example with `unshare --mount-proc`"
        )
