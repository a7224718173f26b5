"""A process's maps, from /proc/PID/maps, named and flagged as the kernel's MMAP2 would be."""

import mmap
import os
import re
import time
from collections.abc import Iterator

from refperf.abi import PATH_LIMIT, Misc
from refperf.errors import warn
from refperf.record import system
from refperf.record.options import Options
from refperf.record.records import Mapping, Source

MAP_HUGETLB = 0x40000

# start-end permissions offset major:minor inode path
_LINE = rb"\n([0-9a-f]{1,16}+)-([0-9a-f]{1,16}+) (%s.*)"
_CODE = rb"..x"
_CODE_OR_DATA = rb"(?:..x|r)"
_SOURCE = rb"(...)([ps]) ([0-9a-f]{1,16}) ([0-9a-f]{1,8}):([0-9a-f]{1,8}) (\d{1,20}) *(.*)"
_PROTECTIONS = {ord("r"): mmap.PROT_READ, ord("w"): mmap.PROT_WRITE, ord("x"): mmap.PROT_EXEC}


class MapReader:
    """Reads the host's processes (Misc.USER), or a guest's through its files (GUEST_USER)."""

    def __init__(self, options: Options, cpumode: int) -> None:
        self._wanted = re.compile(_LINE % (_CODE_OR_DATA if options.data else _CODE))
        self._timeout = options.proc_map_timeout_ms / 1000
        self._cpumode = cpumode
        self._sources: dict[bytes, Source] = {}
        self._is_huge: dict[tuple[int, int], bool] = {}

    def read(self, path: str, tid: int) -> list[Mapping]:
        """Empty for a kernel thread, and for one that has exited or that we may not look at."""
        try:
            lines, timed_out = self._read_in_time(path)
        except OSError:
            return []
        mappings = []
        for line in lines:
            start, end, text = int(line[0], 16), int(line[1], 16), line[2]
            source = self._sources.get(text) or self._source(text, tid, start, end)
            if source and start < end:
                self._sources[text] = source
                mappings.append(Mapping(start, end, source))
        if timed_out and mappings:
            last = mappings[-1]
            last.source = last.source.with_misc(Misc.PROC_MAP_PARSE_TIMEOUT)
            warn(
                f"Reading {path} hit the time out, so maps are missing; "
                "allow it longer with --proc-map-timeout"
            )
        return mappings

    def _read_in_time(self, path: str) -> tuple[list[tuple[bytes, ...]], bool]:
        """At least one line is read in any case, for its record to carry the timeout's flag."""
        lines: list[tuple[bytes, ...]] = []
        deadline = time.monotonic() + self._timeout
        for block in _blocks(path):
            found = self._wanted.findall(block)
            if (lines or found) and time.monotonic() >= deadline:
                return lines + found[:1], True
            lines += found
        return lines, False

    def _source(self, text: bytes, tid: int, start: int, end: int) -> Source | None:
        if not (match := re.fullmatch(_SOURCE, text)):
            return None
        permissions, sharing, offset, major, minor, inode, path = match.groups()
        is_host = self._cpumode == Misc.USER
        if b"\\012" in path:
            path = (is_host and _true_path(tid, start, end)) or path.replace(b"\\012", b"\n")
        source = Source(_kernel_name(path), self._cpumode)
        source.offset = int(offset, 16)
        source.major, source.minor, source.inode = int(major, 16), int(minor, 16), int(inode)
        source.protection = sum(_PROTECTIONS.get(letter, 0) for letter in permissions)
        source.flags = mmap.MAP_SHARED if sharing == b"s" else mmap.MAP_PRIVATE
        if not source.protection & mmap.PROT_EXEC:
            source.misc |= Misc.MMAP_DATA
        if is_host and source.minor and not source.major and self._has_huge_pages(tid, source):
            source.flags |= MAP_HUGETLB
        return source

    def _has_huge_pages(self, tid: int, source: Source) -> bool:
        """Only the device tells: it is a hugetlbfs, mounted by someone or inside the kernel."""
        device = (source.major, source.minor)
        if device not in self._is_huge:
            self._is_huge |= dict.fromkeys(_internal_hugetlb_devices(), True)
            for line in system.read(f"/proc/{tid}/mountinfo").splitlines():
                major, minor = map(int, line.split()[2].split(b":"))
                self._is_huge[major, minor] = b" - hugetlbfs " in line
        return self._is_huge.setdefault(device, False)


def _blocks(path: str) -> Iterator[bytes]:
    """Whole lines, as many as one read gives, each with a newline before it."""
    with open(path, "rb", buffering=0) as file:
        rest = b"\n"
        while block := file.read(1 << 16):
            text = rest + block
            end = text.rindex(b"\n")
            yield text[:end]
            rest = text[end:]
        if rest != b"\n":
            yield rest


def _kernel_name(path: bytes) -> bytes:
    # A label from PR_SET_VMA would keep readers from looking up JIT symbols for the range.
    if not path or path.startswith(b"[anon:"):
        return b"//anon"
    return path if len(path) < PATH_LIMIT else b"//toolong"


def _true_path(tid: int, start: int, end: int) -> bytes | None:
    r"""maps shows both a newline and the four characters \012 as \012. map_files does not."""
    try:
        return os.readlink(b"/proc/%d/map_files/%x-%x" % (tid, start, end))
    except OSError:
        return None


def _internal_hugetlb_devices() -> Iterator[tuple[int, int]]:
    """Behind MAP_HUGETLB, SHM_HUGETLB and MFD_HUGETLB is a hidden mount for each page size."""
    for name in system.list_folder("/sys/kernel/mm/hugepages"):
        size = int(name.removeprefix("hugepages-").removesuffix("kB")) << 10
        try:
            fd = system.huge_memfd(size)
        except OSError:
            continue
        device = os.fstat(fd).st_dev
        os.close(fd)
        yield os.major(device), os.minor(device)
