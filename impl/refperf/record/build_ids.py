"""Build ids: finding the very file that a process mapped, and reading the id from its notes."""

import mmap
import os
import stat
import struct

from refperf.abi import BUILD_ID_MAX
from refperf.record import system
from refperf.record.records import Mapping, Source

_PT_NOTE = 4
_NT_GNU_BUILD_ID = 3
_NOTES_MAX = 1 << 16
# By ELF class: (e_phoff, e_phentsize, e_phnum), and (p_type, p_offset, p_filesz, p_align).
_ELF_LAYOUTS = {1: ("28xI10xHH", "II8xI8xI"), 2: ("32xQ14xHH", "I4xQ16xQ8xQ")}
_BYTE_ORDERS = {1: "<", 2: ">"}


class BuildIds:
    """The build ids of mapped files. Each file is read once."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, int, int, bytes], bytes] = {}

    def of(self, tid: int, mapping: Mapping) -> bytes:
        """Empty if the file has none, or is out of reach."""
        source = mapping.source
        if not source.inode:
            return b""
        key = (source.major, source.minor, source.inode, source.path)
        if key not in self._known:
            # The path is the process's own: here it may name another file, or none.
            for path in (
                b"/proc/%d/map_files/%x-%x" % (tid, mapping.start, mapping.end),
                b"/proc/%d/root%s" % (tid, source.path),
                source.path,
            ):
                if (build_id := _read_if_same(path, source)) is not None:
                    self._known[key] = build_id
                    break
        return self._known.get(key, b"")


def from_notes(notes: bytes, order: str = "=", alignment: int = 4) -> bytes:
    header = struct.Struct(f"{order}III")
    position = 0
    while position + header.size <= len(notes):
        name_size, size, kind = header.unpack_from(notes, position)
        name = position + header.size
        content = _align(name + name_size, alignment)
        if kind == _NT_GNU_BUILD_ID and notes[name : name + name_size] == b"GNU\0":
            is_whole = content + size <= len(notes)
            return notes[content : content + min(size, BUILD_ID_MAX)] if is_whole else b""
        position = _align(content + size, alignment)
    return b""


def from_elf(fd: int) -> bytes:
    head = os.pread(fd, 64, 0)
    if not head.startswith(b"\x7fELF"):
        return b""
    try:
        order = _BYTE_ORDERS[head[5]]
        file_layout, segment_layout = (order + layout for layout in _ELF_LAYOUTS[head[4]])
        table, entry_size, count = struct.unpack_from(file_layout, head)
        segments = os.pread(fd, min(entry_size * count, _NOTES_MAX), table)
        for index in range(count):
            kind, offset, size, align = struct.unpack_from(
                segment_layout, segments, index * entry_size
            )
            if kind == _PT_NOTE:
                notes = os.pread(fd, min(size, _NOTES_MAX), offset)
                if build_id := from_notes(notes, order, 8 if align == 8 else 4):
                    return build_id
    except (LookupError, OverflowError, struct.error):
        pass  # Anyone can map a file that only starts like ELF.
    return b""


def _read_if_same(path: bytes, source: Source) -> bytes | None:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):  # Opening a device can set it going.
            return None
        fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return from_elf(fd) if _is_same(fd, source) else None
        finally:
            os.close(fd)
    except (OSError, ValueError):
        return None


def _is_same(fd: int, source: Source) -> bool:
    status = os.fstat(fd)
    if (status.st_dev, status.st_ino) == (os.makedev(source.major, source.minor), source.inode):
        return True
    # On overlayfs and btrfs, stat and maps give different numbers for one file. So map this
    # one, and see whether that adds a line with the numbers that we look for.
    numbers = b" %02x:%02x %d " % (source.major, source.minor, source.inode)
    before = system.read("/proc/self/maps").count(numbers)
    with mmap.mmap(fd, 1, mmap.MAP_PRIVATE, mmap.PROT_READ):
        return system.read("/proc/self/maps").count(numbers) > before


def _align(offset: int, alignment: int) -> int:
    return offset + -offset % alignment
