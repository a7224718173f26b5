"""Opening files below a task's root directory, with no way out of it.

setns(2) would do this too, but it needs privilege and refuses a process that has threads. A plain
open of /proc/PID/root/PATH would not: it follows an absolute symlink from *our* root.
"""

import os
import stat
from contextlib import ExitStack
from typing import BinaryIO

_MAX_SYMLINKS = 40


class Root:
    def __init__(self, directory: bytes) -> None:
        self.directory = directory

    def open(self, path: bytes) -> BinaryIO | None:
        """The regular file that a task with this root sees at `path`."""
        try:
            with ExitStack() as cleanup:
                return _reopen(self._walk(path, cleanup))
        except (OSError, ValueError):
            return None

    def _walk(self, path: bytes, cleanup: ExitStack) -> int:
        """The kernel follows no symlink and no `..` for us, so a magic link is merely its text."""

        def hold(name: bytes, flags: int, parent: int | None) -> int:
            descriptor = os.open(name, os.O_PATH | flags, dir_fd=parent)
            cleanup.callback(os.close, descriptor)
            return descriptor

        trail = [hold(self.directory, os.O_DIRECTORY, None)]
        pending = path.split(b"/")[::-1]
        symlinks = 0
        while pending:
            name = pending.pop()
            if name == b"..":
                del trail[max(len(trail) - 1, 1) :]
            elif name not in (b"", b"."):
                entry = hold(name, os.O_NOFOLLOW, trail[-1])
                if not stat.S_ISLNK(os.fstat(entry).st_mode):
                    trail.append(entry)
                    continue
                symlinks += 1
                if symlinks > _MAX_SYMLINKS:
                    raise OSError("too many levels of symbolic links")
                target = os.readlink(b"", dir_fd=entry)
                if target.startswith(b"/"):
                    del trail[1:]
                pending += target.split(b"/")[::-1]
        return trail[-1]


def open_regular(path: bytes) -> BinaryIO | None:
    """A regular file by a path of our own, whose symlinks are followed as usual."""
    try:
        descriptor = os.open(path, os.O_PATH)
        try:
            return _reopen(descriptor)
        finally:
            os.close(descriptor)
    except OSError:
        return None


def _reopen(descriptor: int) -> BinaryIO | None:
    """Merely opening a FIFO or a device can block or act, so the type is checked first."""
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        return None
    # Without O_NONBLOCK, the holder of a lease on the file could keep us waiting.
    return os.fdopen(os.open(f"/proc/self/fd/{descriptor}", os.O_RDONLY | os.O_NONBLOCK), "rb")
