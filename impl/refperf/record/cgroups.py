"""The cgroups that perf events know: those of the hierarchy with the perf_event controller."""

import os
import re
from collections.abc import Iterator

from refperf.errors import RefperfError, failing_as, warn
from refperf.record import system

_NOT_MOUNTED = "neither cgroup2 nor a cgroup hierarchy with perf_event is mounted"


def open_folder(name: str) -> int:
    """The descriptor by which perf_event_open is told a cgroup."""
    root = hierarchy(system.read("/proc/mounts"))
    if root is None:
        raise RefperfError(f"-G: {_NOT_MOUNTED}")
    with failing_as(f"-G: cannot open the cgroup {name!r} in {os.fsdecode(root)}"):
        return os.open(root + b"/" + os.fsencode(name), os.O_RDONLY | os.O_DIRECTORY)


def existing() -> Iterator[tuple[int, bytes]]:
    """The id and path of each cgroup, parents first. Since Linux 5.5, the id is the inode."""
    root = hierarchy(system.read("/proc/mounts"))
    if root is None:
        warn(f"cgroups that exist already will have no names: {_NOT_MOUNTED}")
        return
    for folder, children, _ in os.walk(root):
        children.sort()
        try:
            yield os.stat(folder).st_ino, folder.removeprefix(root) or b"/"
        except OSError:
            continue  # It has just been removed.


def hierarchy(mounts: bytes) -> bytes | None:
    """Where it is mounted. The controller is in version 2 unless version 1 has taken it."""
    version_1, version_2 = [], []
    for line in mounts.splitlines():
        _, folder, filesystem, options, *_ = line.split(b" ")
        if filesystem == b"cgroup" and b"perf_event" in options.split(b","):
            version_1.append(folder)
        elif filesystem == b"cgroup2":
            version_2.append(folder)
    for escaped in version_1 or version_2:
        folder = re.sub(rb"\\([0-3][0-7]{2})", lambda code: bytes([int(code[1], 8)]), escaped)
        if os.path.exists(folder + b"/cgroup.procs"):  # A later mount may have covered it.
            return folder
    return None
