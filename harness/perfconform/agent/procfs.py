"""Reading tasks and their maps from /proc."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache

from perfconform.agent import build_ids
from perfconform.evidence.conditions import SLOTS
from perfconform.evidence.schema import Mapping, Namespace, Task

_PF_KTHREAD = 0x00200000
_KTHREADD = 2
_CODE_LINE = re.compile(r"\n([^ ]+ ..x.*)")
_ENCODING = sys.getfilesystemencoding()
_GONE = (FileNotFoundError, ProcessLookupError)


def read(path: str) -> str:
    return read_bytes(path).decode(_ENCODING, "surrogateescape")


def read_bytes(path: str) -> bytes:
    """Without a file object, which under emulation costs more than the reading."""
    fd, parts = os.open(path, os.O_RDONLY), []
    try:
        while part := os.read(fd, 1 << 14):
            parts.append(part)
    finally:
        os.close(fd)
    return b"".join(parts)


def ids(folder: str) -> list[int]:
    try:
        return sorted(map(int, filter(str.isdigit, os.listdir(folder))))
    except _GONE:
        return []


def stat(pid: int, tid: int) -> tuple[str, list[str]] | None:
    """A task's name, and the fields that follow it in its stat file, up to its flags."""
    try:
        text = read(f"/proc/{pid}/task/{tid}/stat")
    except _GONE:
        return None
    name, _, rest = text[text.index("(") + 1 :].rpartition(") ")
    return name, rest.split(maxsplit=7)


def task(pid: int, tid: int) -> Task | None:
    namespaces = _namespaces(pid, tid)
    if (found := stat(pid, tid)) is None:
        return None
    name, fields = found
    kernel = bool(int(fields[6]) & _PF_KTHREAD)
    return Task(pid, tid, int(fields[1]), name, fields[0] in "ZX", kernel, namespaces)


def is_running_kernel_thread(stat_fields: list[str]) -> bool:
    return stat_fields[0] not in "ZX" and bool(int(stat_fields[6]) & _PF_KTHREAD)


def _namespaces(pid: int, tid: int) -> tuple[Namespace, ...]:
    try:
        folder = os.open(f"/proc/{pid}/task/{tid}/ns", os.O_PATH)
    except (*_GONE, PermissionError):
        return ((0, 0),) * len(SLOTS)
    try:
        return tuple([_namespace(folder, slot) for slot in SLOTS])
    finally:
        os.close(folder)


def _namespace(folder: int, slot: str) -> Namespace:
    try:
        status = os.stat(slot, dir_fd=folder)
    except (*_GONE, PermissionError):
        return 0, 0
    return status.st_dev, status.st_ino


def nested_ids(tid: int, field: str = "NSpid") -> list[int]:
    """A thread's id in each pid namespace, from ours inwards; with `NStgid`, its process's."""
    with suppress(*_GONE):
        rest = read(f"/proc/{tid}/status").partition(f"\n{field}:")[2]
        return [int(word) for word in rest.partition("\n")[0].split()]
    return []


def process_of(tid: int) -> int:
    """0 if the thread is gone."""
    return next(iter(nested_ids(tid, "Tgid")), 0)


def descendants(*roots: int) -> list[int]:
    """These processes and those below them, parents first."""
    pids = sorted(set(ids("/proc")).difference(kernel_threads()))
    parents = {pid: int(found[1][1]) for pid in pids if (found := stat(pid, pid))}
    tree = list(roots)
    for ancestor in tree:
        tree += [pid for pid, parent in parents.items() if parent == ancestor]
    return tree


def kernel_threads() -> list[int]:
    """kthreadd and its children, if it is in sight and the kernel lists them."""
    with suppress(OSError):
        if (found := stat(_KTHREADD, _KTHREADD)) and is_running_kernel_thread(found[1]):
            children = read(f"/proc/{_KTHREADD}/task/{_KTHREADD}/children")
            return [_KTHREADD, *map(int, children.split())]
    return []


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


def last_pid() -> int:
    return int(read("/proc/loadavg").split()[-1])


MapLine = tuple[str, str]
"""A line of /proc/PID/maps whose path has its newlines back, and the build id of what it maps."""

_LINES: dict[str, MapLine] = {}
_MAPS: dict[tuple[str, bool], list[MapLine]] = {}
"""Both by the text in /proc. Most processes are forks of the agent, and have the same."""
_NEWLINE = "\\012"
"""Either a newline or these four characters: only the link in map_files tells."""


def maps(tid: int, with_data: bool) -> Iterator[Mapping]:
    return (mapping(*line) for line in map_lines(tid, with_data))


def map_lines(tid: int, with_data: bool) -> list[MapLine]:
    try:
        text = read(f"/proc/{tid}/maps")
    except _GONE:
        return []
    if (found := _MAPS.get((text, with_data))) is None:
        lines = text.split("\n")[:-1] if with_data else _CODE_LINE.findall(f"\n{text}")
        found = [_LINES.get(line) or _map_line(tid, line) for line in lines]
        if _NEWLINE not in text:
            _MAPS[text, with_data] = found
    return found


def _map_line(tid: int, line: str) -> MapLine:
    span, _, _, device, inode, *named = line.split(maxsplit=5)
    path, whole = "".join(named), line
    start, _, end = span.partition("-")
    link = f"/proc/{tid}/map_files/{int(start, 16):x}-{int(end, 16):x}"
    if _NEWLINE in path:
        head, path = line.removesuffix(path), path.replace(_NEWLINE, "\n")
        with suppress(OSError):  # a path can be too long for a link
            path = os.readlink(link)
        whole = head + path
    build_id = build_ids.of_vdso() if path == "[vdso]" else ""
    if inode != "0":
        build_id = build_ids.of_mapped_file(link, f"{device} {inode} {path}")
    if _NEWLINE not in line:
        _LINES[line] = line, build_id
    return whole, build_id


@lru_cache(maxsize=4096)
def mapping(line: str, build_id: str) -> Mapping:
    span, permissions, offset, device, inode, *named = line.split(maxsplit=5)
    start, end = (int(address, 16) for address in span.split("-"))
    major, minor = (int(number, 16) for number in device.split(":"))
    path = "".join(named)
    return Mapping(
        start, end, permissions, int(offset, 16), major, minor, int(inode), path, build_id
    )


@cache
def huge_page_size() -> int:
    return meminfo("Hugepagesize") * 1024


def meminfo(key: str) -> int:
    lines = (line.split() for line in read("/proc/meminfo").splitlines())
    return next((int(words[1]) for words in lines if words[0] == f"{key}:"), 0)
