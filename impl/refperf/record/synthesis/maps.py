"""A process's maps, from /proc/PID/maps, named and flagged as the kernel's MMAP2 would be."""

import mmap
import os
import re
import time
from collections.abc import Iterator

from refperf.abi import PATH_LIMIT, Misc
from refperf.errors import warn
from refperf.record import system
from refperf.record.records import Mapping

MAP_HUGETLB = 0x40000

# start-end permissions offset major:minor inode path
_LINE = rb"\n([0-9a-f]+)-([0-9a-f]+) (%s[ps]) ([0-9a-f]+) ([0-9a-f]+):([0-9a-f]+) (\d+) *(.*)"
_CODE = rb"..x"
_CODE_OR_DATA = rb"(?:..x|r..)"
_PROTECTIONS = {ord("r"): mmap.PROT_READ, ord("w"): mmap.PROT_WRITE, ord("x"): mmap.PROT_EXEC}


class MapReader:
    def __init__(self, data: bool, timeout_ms: int) -> None:
        self._wanted = re.compile(_LINE % (_CODE_OR_DATA if data else _CODE))
        self._timeout = timeout_ms / 1000
        self._is_huge: dict[tuple[int, int], bool] = {}

    def of_thread(self, pid: int, tid: int) -> list[Mapping]:
        """Empty for a kernel thread or one that has exited. Raises OSError if it cannot tell."""
        mappings = self._read(f"/proc/{pid}/task/{tid}/maps", Misc.USER)
        for mapping in mappings:
            if b"\\012" in mapping.path:
                mapping.path = _true_path(tid, mapping)
            if mapping.inode and not mapping.major and self._has_huge_pages(tid, mapping):
                mapping.flags |= MAP_HUGETLB
        return _named(mappings)

    def of_guest(self, path: str) -> list[Mapping]:
        mappings = self._read(path, Misc.GUEST_USER)
        for mapping in mappings:
            mapping.path = mapping.path.replace(b"\\012", b"\n")
        return _named(mappings)

    def _read(self, path: str, cpumode: int) -> list[Mapping]:
        """When time runs out, the last map that was read carries the flag that says so."""
        lines: list[tuple[bytes, ...]] = []
        deadline = time.monotonic() + self._timeout
        timed_out = False
        for line in self._lines(path):
            if timed_out := bool(lines) and time.monotonic() >= deadline:
                break
            if line:
                lines.append(line)
        mappings = [_parse(line, cpumode) for line in lines]
        if timed_out:
            mappings[-1].misc |= Misc.PROC_MAP_PARSE_TIMEOUT
            warn(
                f"Reading {path} timed out, so some maps are missing. "
                "You may want to increase the time limit by --proc-map-timeout"
            )
        return mappings

    def _lines(self, path: str) -> Iterator[tuple[bytes, ...]]:
        """The fields of each wanted line, and () at each read, to give the clock its turn."""
        fd = os.open(path, os.O_RDONLY)
        try:
            rest = b"\n"
            while block := os.read(fd, 1 << 16):
                yield ()
                text = rest + block
                end = text.rindex(b"\n")
                yield from self._wanted.findall(text, 0, end)
                rest = text[end:]
            yield from self._wanted.findall(rest)
        finally:
            os.close(fd)

    def _has_huge_pages(self, tid: int, mapping: Mapping) -> bool:
        """Only the device tells: it is a hugetlbfs, mounted by someone or inside the kernel."""
        device = (mapping.major, mapping.minor)
        if device not in self._is_huge:
            self._is_huge |= dict.fromkeys(_internal_hugetlb_devices(), True)
            for line in system.read(f"/proc/{tid}/mountinfo").splitlines():
                major, minor = map(int, line.split()[2].split(b":"))
                self._is_huge[major, minor] = b" - hugetlbfs " in line
        return self._is_huge.setdefault(device, False)


def _parse(fields: tuple[bytes, ...], cpumode: int) -> Mapping:
    start, end, permissions, offset, major, minor, inode, path = fields
    mapping = Mapping(path, int(start, 16), int(end, 16), cpumode)
    mapping.offset = int(offset, 16)
    mapping.major, mapping.minor, mapping.inode = int(major, 16), int(minor, 16), int(inode)
    mapping.protection = sum([_PROTECTIONS.get(letter, 0) for letter in permissions])
    mapping.flags = mmap.MAP_SHARED if permissions.endswith(b"s") else mmap.MAP_PRIVATE
    if not mapping.protection & mmap.PROT_EXEC:
        mapping.misc |= Misc.MMAP_DATA
    return mapping


def _named(mappings: list[Mapping]) -> list[Mapping]:
    for mapping in mappings:
        # A label from PR_SET_VMA would keep readers from looking up JIT symbols for the range.
        if not mapping.path or mapping.path.startswith(b"[anon:"):
            mapping.path = b"//anon"
        elif len(mapping.path) >= PATH_LIMIT:
            mapping.path = b"//toolong"
    return mappings


def _true_path(tid: int, mapping: Mapping) -> bytes:
    r"""maps shows both a newline and the four characters \012 as \012. map_files does not."""
    try:
        return os.readlink(b"/proc/%d/map_files/%x-%x" % (tid, mapping.start, mapping.end))
    except OSError:
        return mapping.path.replace(b"\\012", b"\n")


def _internal_hugetlb_devices() -> Iterator[tuple[int, int]]:
    """Behind MAP_HUGETLB, SHM_HUGETLB and MFD_HUGETLB is a hidden mount for each page size."""
    for name in system.list_folder("/sys/kernel/mm/hugepages"):
        size = int(name.removeprefix("hugepages-").removesuffix("kB")) << 10
        try:
            fd = os.memfd_create("", os.MFD_HUGETLB | size.bit_length() - 1 << os.MFD_HUGE_SHIFT)
        except OSError:
            continue
        device = os.fstat(fd).st_dev
        os.close(fd)
        yield os.major(device), os.minor(device)
