"""GNU build ids, in hex. Each is empty where there is none, or it cannot be read."""

import ctypes
import json
import os
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice

_PT_NOTE, _NT_GNU_BUILD_ID = 4, 3
_AT_SYSINFO_EHDR = 33


def of_file(path: str) -> str:
    """That of a 64-bit ELF file of this machine's byte order."""
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        return _of_image(lambda offset, size: os.pread(file.fileno(), size, offset))
    return ""


_MAPPED: dict[str, str] = {}


def of_mapped_file(link: str, identity: str) -> str:
    """`identity` is the file's device, inode and path, as /proc/PID/maps spells them."""
    if identity not in _MAPPED:
        _MAPPED[identity] = of_file(link)
    return _MAPPED[identity]


class Kept:
    """Passes on from case to case those of the file system that has Python. A guest cannot write
    it, and takes a tenth of a second to read those of perf's libraries."""

    def __init__(self, path: str) -> None:
        self._file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND)
        self._recalled = 0
        with open("/proc/self/maps", "rb") as maps:
            self._device = maps.readline().split()[3].decode()

    @contextmanager
    def adding(self) -> Iterator[None]:
        """Keep those that a case finds, in its own process."""
        known = len(_MAPPED)
        yield
        found = islice(_MAPPED.items(), known, None)
        if new := {k: v for k, v in found if v and k.split()[0] == self._device}:
            os.write(self._file, f"{json.dumps(new)}\n".encode())

    def recall(self) -> None:
        """Learn those that were kept, for this process and its later forks."""
        size = os.fstat(self._file).st_size
        for line in os.pread(self._file, size - self._recalled, self._recalled).splitlines():
            with suppress(ValueError):
                _MAPPED.update(json.loads(line))
        self._recalled = size


@cache
def of_vdso() -> str:
    getauxval = ctypes.CDLL(None).getauxval
    getauxval.restype = ctypes.c_ulong
    start = getauxval(ctypes.c_ulong(_AT_SYSINFO_EHDR))
    return _of_image(lambda offset, size: ctypes.string_at(start + offset, size)) if start else ""


@cache
def of_kernel() -> str:
    return _of_notes_file("/sys/kernel/notes")


def of_module(name: str) -> str:
    return _of_notes_file(f"/sys/module/{name}/notes/.note.gnu.build-id")


def _of_notes_file(path: str) -> str:
    with suppress(OSError, struct.error), open(path, "rb") as file:
        return _in_notes(file.read())
    return ""


def _of_image(read: Callable[[int, int], bytes]) -> str:
    head = read(0, 4096)
    if not head.startswith(b"\x7fELF\x02"):
        return ""
    with suppress(struct.error):
        table, entry_size, entries = struct.unpack_from("=Q14xHH", head, 32)
        for index in range(entries):
            kind, offset, size = struct.unpack_from("=I4xQ16xQ", head, table + index * entry_size)
            if kind == _PT_NOTE and (found := _in_notes(read(offset, min(size, 4096)))):
                return found
    return ""


def _in_notes(notes: bytes) -> str:
    while notes:
        name_size, size, note_type = struct.unpack_from("=3I", notes)
        start = 12 + (name_size + 3 & ~3)
        if (notes[12:start], note_type) == (b"GNU\0", _NT_GNU_BUILD_ID):
            return notes[start : start + size].hex()
        notes = notes[start + (size + 3 & ~3) :]
    return ""
