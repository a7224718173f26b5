"""The cgroups of a VM. No other machine's are touched."""

import errno
import os
from pathlib import Path

from perfconform.agent import LackingError, linux, procfs

ROOT = Path("/sys/fs/cgroup")


def mount() -> None:
    """In the case's own mount namespace. What an earlier case made is removed."""
    try:
        linux.mount("cgroup2", str(ROOT), "cgroup2")
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise LackingError("this kernel has no cgroup v2") from None
    for folder, children, _ in os.walk(ROOT, topdown=False):
        for child in children:
            os.rmdir(f"{folder}/{child}")
    # The perf_event controller reaches below the root only after a change to its controllers.
    if not (controllers := (ROOT / "cgroup.controllers").read_text().split()):
        raise LackingError("this kernel has no cgroup controller to enable, such as CGROUP_PIDS")
    for sign in "+-":
        (ROOT / "cgroup.subtree_control").write_text(sign + controllers[-1])


def join(pid: int, path: str) -> None:
    folder = ROOT / path.lstrip("/")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cgroup.procs").write_text(str(pid))


def of_thread(tid: int) -> str:
    lines = procfs.read(f"/proc/{tid}/cgroup").splitlines()
    return next((line[3:] for line in lines if line.startswith("0::")), "")


def ids() -> dict[str, int]:
    folders = (folder for folder, _, _ in os.walk(ROOT))
    return {folder.removeprefix(str(ROOT)) or "/": os.stat(folder).st_ino for folder in folders}
