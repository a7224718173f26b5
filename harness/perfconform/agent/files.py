"""The files that a scenario maps and executes, and the file systems that hold them."""

import errno
import mmap
import os
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace

from perfconform.agent import LackingError, linux, procfs

_FOLDER_NAME_LENGTH = 200


@dataclass(frozen=True)
class Backing:
    """What an actor needs to make one map."""

    path: str = ""
    """A path that opens the file, however long or deleted its own is."""
    page: int = mmap.PAGESIZE
    flags: int = 0
    generation: int | None = 0


class Files:
    """Each file gets a folder of its own, so that two steps can use one name."""

    def __init__(self, workdir: str) -> None:
        self._workdir = workdir
        self._count = 0

    def folder(self, label: str = "") -> str:
        """One with a label takes no number, so the others' paths are the same without it."""
        self._count += not label
        folder = f"{self._workdir}/files/{label or self._count}"
        os.makedirs(folder)
        return folder

    def program(self, name: str, label: str = "") -> str:
        """A copy of the shell under this name."""
        path = f"{self.folder(label)}/{name}"
        with open(path, "wb") as copy:
            copy.write(procfs.read_bytes("/bin/sh"))
            os.fchmod(copy.fileno(), 0o755)
        return path

    def backing(self, step: SimpleNamespace) -> Backing:
        """`step` has the fields of a `map` step."""
        huge = step.backing.startswith("huge")
        page = procfs.huge_page_size() if huge else mmap.PAGESIZE
        if not page:
            raise LackingError("this kernel has no huge pages")
        flags = linux.MAP_NORESERVE if huge else 0
        if step.backing.endswith("anonymous"):
            flags |= mmap.MAP_ANONYMOUS | (linux.MAP_HUGETLB if huge else 0)
            return Backing("", page, flags, None if huge or step.shared else 0)
        size = (step.offset + step.pages) * page
        if step.backing == "memfd":
            fd = linux.memfd_create(step.name)
            os.ftruncate(fd, size)
        else:
            fd = self._file(step, size)
        generation = None
        if step.backing in ("file", "elf"):
            with suppress(OSError):
                generation = linux.tmpfs_generation(fd)
        return Backing(f"/proc/{os.getpid()}/fd/{fd}", page, flags, generation)

    def _file(self, step: SimpleNamespace, size: int) -> int:
        folder = (
            os.path.dirname(self.program(step.name)) if step.backing == "elf" else self.folder()
        )
        if step.backing == "hugetlbfs":
            _mount(folder, "hugetlbfs")
        elif step.backing == "overlayfs":
            folder = self._overlay(folder)
        parent = _descend(folder, step.path_length - len(os.fsencode(f"{folder}/{step.name}")))
        fd = os.open(step.name, os.O_RDWR | os.O_CREAT, 0o755, dir_fd=parent)
        os.ftruncate(fd, max(size, os.fstat(fd).st_size))
        if step.deleted:
            os.unlink(step.name, dir_fd=parent)
        os.close(parent)
        return fd

    def _overlay(self, folder: str) -> str:
        layers = {name: f"{folder}/{name}" for name in ("lowerdir", "upperdir", "workdir")}
        for path in layers.values():
            os.mkdir(path)
        merged = self.folder()
        _mount(merged, "overlay", ",".join(f"{name}={path}" for name, path in layers.items()))
        return merged


def _descend(folder: str, length: int) -> int:
    """Open a new folder whose path is `length` bytes longer than `folder`."""
    fd = os.open(folder, os.O_DIRECTORY)
    while length > 1:
        name = "d" * (length - 1 if length < _FOLDER_NAME_LENGTH + 3 else _FOLDER_NAME_LENGTH)
        os.mkdir(name, dir_fd=fd)
        fd, outer = os.open(name, os.O_DIRECTORY, dir_fd=fd), fd
        os.close(outer)
        length -= 1 + len(name)
    return fd


def _mount(target: str, kind: str, options: str = "") -> None:
    try:
        linux.mount(kind, target, kind, options=options)
    except OSError as error:
        if error.errno == errno.ENODEV:
            raise LackingError(f"this kernel has no {kind} file system") from None
        raise
