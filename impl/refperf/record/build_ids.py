"""Finding the very file that a process mapped, to read its build id."""

import mmap
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress

from refperf.elf_notes import build_id_in_file
from refperf.record import system
from refperf.record.records import Mapping, Source

# Device, inode, generation and path. A new file can get the inode number of a deleted one.
_Identity = tuple[int, int, int, int, bytes]


class BuildIds:
    """The build ids of mapped files. Each file is read once."""

    def __init__(self) -> None:
        self._known: dict[_Identity, bytes] = {}
        self._searched_for: set[_Identity] = set()

    def of(self, tid: int, mapping: Mapping) -> bytes:
        """Empty if the file has none, or is out of reach."""
        source = mapping.source
        if not source.inode:
            return b""
        key = (source.major, source.minor, source.inode, source.generation, source.path)
        if key not in self._known:
            for path in self._ways_to(key, tid, mapping):
                if (build_id := _read_if_same(path, source)) is not None:
                    self._known[key] = build_id
                    break
        return self._known.get(key, b"")

    def _ways_to(self, key: _Identity, tid: int, mapping: Mapping) -> Iterator[bytes]:
        """The path is the process's own: here it may name another file, or none."""
        path = mapping.source.path
        yield b"/proc/%d/map_files/%x-%x" % (tid, mapping.start, mapping.end)
        yield b"/proc/%d/root%s" % (tid, path)
        yield path
        # The process may have exited and left others in its container. Looking is slow.
        if key not in self._searched_for and not path.endswith(b" (deleted)"):
            self._searched_for.add(key)
            yield from (b"/proc/%d/root%s" % (pid, path) for pid in _one_per_mount_namespace())


def _one_per_mount_namespace() -> Iterable[int]:
    members: dict[str, int] = {}
    for pid in system.numbered_entries("/proc"):
        with suppress(OSError):
            members.setdefault(os.readlink(f"/proc/{pid}/ns/mnt"), pid)
    return members.values()


def _read_if_same(path: bytes, source: Source) -> bytes | None:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):  # Opening a device can set it going.
            return None
        fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return build_id_in_file(fd) if _is_same(fd, source) else None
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
