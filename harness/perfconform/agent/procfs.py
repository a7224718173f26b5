"""Reading tasks and their maps from /proc."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

from perfconform.agent import build_ids
from perfconform.evidence.conditions import SLOTS
from perfconform.evidence.schema import AddressSpace, Mapping, Namespace, Snapshot, Task

_PF_KTHREAD = 0x00200000
_KTHREADD = 2
_GONE = (FileNotFoundError, ProcessLookupError)


def read(path: str) -> str:
    """Without a file object, which under emulation costs more than the reading."""
    fd, parts = os.open(path, os.O_RDONLY), []
    try:
        while part := os.read(fd, 1 << 14):
            parts.append(part)
    finally:
        os.close(fd)
    return os.fsdecode(b"".join(parts))


def ids(folder: str) -> list[int]:
    with suppress(*_GONE):
        return sorted(int(name) for name in os.listdir(folder) if name.isdigit())
    return []


def stat(pid: int, tid: int) -> tuple[str, list[str]] | None:
    """A task's name, and the fields that follow it in its stat file, up to its start time."""
    try:
        text = read(f"/proc/{pid}/task/{tid}/stat")
    except _GONE:
        return None
    name, _, rest = text[text.index("(") + 1 :].rpartition(") ")
    return name, rest.split(maxsplit=20)


def task(pid: int, tid: int) -> Task | None:
    namespaces = _namespaces(pid, tid)
    if (found := stat(pid, tid)) is None:
        return None
    name, fields = found
    kernel = bool(int(fields[6]) & _PF_KTHREAD)
    seen = Task(pid, tid, int(fields[1]), name, fields[0] in "ZX", kernel, namespaces)
    if kernel and not seen.zombie and (0, 0) not in namespaces:
        _KERNEL_THREADS[tid] = fields[19], seen
    return seen


_KERNEL_THREADS: dict[int, tuple[str, Task]] = {}
"""When each started, and what it was like. They are most of a guest's tasks."""


def _known_kernel_thread(pid: int) -> Task | None:
    """Only its name can have changed, and it has no other threads and no maps."""
    if pid not in _KERNEL_THREADS or (found := stat(pid, pid)) is None:
        return None
    (started, known), (name, fields) = _KERNEL_THREADS[pid], found
    # Its id may have gone to another, or it may have called exec, as the kernel's helpers do.
    if started != fields[19] or fields[0] in "ZX" or not int(fields[6]) & _PF_KTHREAD:
        return None
    return known if name == known.name else replace(known, name=name)


def _namespaces(pid: int, tid: int) -> tuple[Namespace, ...]:
    return tuple(_namespace(f"/proc/{pid}/task/{tid}/ns/{slot}") for slot in SLOTS)


def _namespace(link: str) -> Namespace:
    try:
        status = os.stat(link)
    except (*_GONE, PermissionError):
        return 0, 0
    return status.st_dev, status.st_ino


def nested_ids(tid: int, field: str = "NSpid") -> list[int]:
    """A thread's id in each pid namespace, from ours inwards; with `NStgid`, its process's."""
    with suppress(*_GONE):
        for line in read(f"/proc/{tid}/status").split("\n"):
            if line.startswith(f"{field}:"):
                return [int(word) for word in line.split()[1:]]
    return []


def process_of(tid: int) -> int:
    """0 if the thread is gone."""
    return next(iter(nested_ids(tid, "Tgid")), 0)


def descendants(*roots: int) -> list[int]:
    """These processes and those below them, parents first."""
    others = _kernel_threads()
    pids = (pid for pid in ids("/proc") if pid not in others)
    parents = {pid: int(found[1][1]) for pid in pids if (found := stat(pid, pid))}
    tree = list(roots)
    for ancestor in tree:
        tree += [pid for pid, parent in parents.items() if parent == ancestor]
    return tree


def _kernel_threads() -> set[int]:
    """The children of kthreadd, if it is in sight and the kernel lists them."""
    with suppress(OSError):
        if _KTHREADD in _KERNEL_THREADS and _known_kernel_thread(_KTHREADD):
            return set(map(int, read(f"/proc/{_KTHREADD}/task/{_KTHREADD}/children").split()))
    return set()


def commands(*roots: int) -> Iterator[tuple[str, ...]]:
    """The executable and the arguments of these processes and of those below them."""
    for pid in descendants(*roots):
        with suppress(OSError):
            yield os.readlink(f"/proc/{pid}/exe"), *read(f"/proc/{pid}/cmdline").split("\0")[:-1]


def samplers(root: int) -> list[int]:
    """The processes at or below `root` that hold a perf event: a tool, without its wrapper."""
    return list(filter(_holds_perf_event, descendants(root)))


def _holds_perf_event(pid: int) -> bool:
    for fd in ids(f"/proc/{pid}/fd"):
        with suppress(OSError):
            if os.readlink(f"/proc/{pid}/fd/{fd}") == "anon_inode:[perf_event]":
                return True
    return False


def snapshot(pids: Iterable[int], with_data_maps: bool) -> Snapshot:
    tasks: list[Task] = []
    spaces = []
    for pid in pids:
        if known := _known_kernel_thread(pid):
            tasks.append(known)
            continue
        threads = [found for tid in ids(f"/proc/{pid}/task") if (found := task(pid, tid))]
        tasks += threads
        if running := [thread for thread in threads if not (thread.zombie or thread.kernel)]:
            spaces.append(AddressSpace(pid, tuple(maps(running[0].tid, with_data_maps))))
    return Snapshot(tuple(tasks), tuple(spaces), last_pid())


def last_pid() -> int:
    return int(read("/proc/loadavg").split()[-1])


def maps(tid: int, with_data: bool) -> Iterator[Mapping]:
    try:
        lines = read(f"/proc/{tid}/maps").split("\n")[:-1]
    except _GONE:
        return
    for line in lines:
        if with_data or line[line.index(" ") + 3] == "x":
            yield _MAPPINGS.get(line) or _mapping(tid, line)


_MAPPINGS: dict[str, Mapping] = {}
"""By line. Most processes are forks of the agent, and have the same."""


def _mapping(tid: int, line: str) -> Mapping:
    span, permissions, offset, device, inode, *named = line.split(maxsplit=5)
    start, end = (int(address, 16) for address in span.split("-"))
    major, minor = (int(number, 16) for number in device.split(":"))
    path = "".join(named)
    link = f"/proc/{tid}/map_files/{start:x}-{end:x}"
    if "\\012" in path:  # either a newline or these four characters: only the link tells
        path = path.replace("\\012", "\n")  # for a path that is too long for a link
        with suppress(OSError):
            path = os.readlink(link)
    build_id = build_ids.of_vdso() if path == "[vdso]" else ""
    if inode != "0":
        build_id = build_ids.of_mapped_file(link, f"{device} {inode} {path}")
    mapping = Mapping(
        start, end, permissions, int(offset, 16), major, minor, int(inode), path, build_id
    )
    if "\\012" not in line:
        _MAPPINGS[line] = mapping
    return mapping


@cache
def huge_page_size() -> int:
    return meminfo("Hugepagesize") * 1024


def meminfo(key: str) -> int:
    lines = (line.split() for line in read("/proc/meminfo").splitlines())
    return next((int(words[1]) for words in lines if words[0] == f"{key}:"), 0)
