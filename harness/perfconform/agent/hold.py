"""Holding a recorder in the middle of its /proc scan, so that a race happens every time.

The files that name a thread are covered by copies, and the agent takes a write lease on each. The
kernel then blocks whoever opens one until the lease is given up. This works however the recorder
buffers its output, and on every worker of a parallel scan.
"""

import fcntl
import os
import signal
from collections.abc import Iterable

from perfconform.agent import linux, procfs
from perfconform.evidence.schema import Task


class ScanHold:
    def __init__(self, tasks: Iterable[Task], folder: str) -> None:
        signal.signal(signal.SIGIO, lambda *_: None)  # sent when a lease is wanted
        self._leases: dict[str, int] = {}
        for task in tasks:
            for directory in (f"/proc/{task.pid}/task/{task.tid}", f"/proc/{task.tid}"):
                for name in ("status", "stat", "comm"):
                    self._cover(f"{directory}/{name}", f"{folder}/{len(self._leases)}")

    def _cover(self, path: str, copy: str) -> None:
        with open(copy, "wb") as file:
            file.write(os.fsencode(procfs.read(path)))
        linux.mount(copy, path, flags=linux.MS_BIND)
        self._leases[path] = os.open(copy, os.O_RDONLY)
        fcntl.fcntl(self._leases[path], fcntl.F_SETLEASE, fcntl.F_WRLCK)

    def is_reached(self) -> bool:
        return any(
            fcntl.fcntl(fd, fcntl.F_GETLEASE) != fcntl.F_WRLCK for fd in self._leases.values()
        )

    def uncover(self) -> None:
        """Show the real files again. Whoever is blocked stays so until `release`."""
        for path in self._leases:
            linux.unmount(path)

    def release(self) -> None:
        for fd in self._leases.values():
            fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_UNLCK)
