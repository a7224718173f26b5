"""Temporary folders that do not pile up: the next run removes those of one that was killed.

A folder is locked while it is in use. It gets the sticky bit once it is locked, so one that has
the bit and no lock is left over.
"""

import fcntl
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from perfconform.common import room

_PREFIX = "perfconform-"
_RANDOM_PART = "[a-z0-9_]" * 8
_MODE = stat.S_ISVTX | stat.S_IRWXU


@contextmanager
def folder() -> Iterator[Path]:
    """A write that finds no room inside the block is put down to this folder, unless it says."""
    with writing(), tempfile.TemporaryDirectory(prefix=_PREFIX) as name, _opened(name) as fd:
        with suppress(OSError):  # on a file system without locks, it is never taken for left over
            fcntl.flock(fd, fcntl.LOCK_SH)
            os.fchmod(fd, _MODE)
        yield Path(name)


def keep_in_use(path: Path) -> None:
    """Until this process ends, for one that outlives the folder's owner."""
    with suppress(OSError):
        fcntl.flock(os.open(path, os.O_DIRECTORY), fcntl.LOCK_SH)


def writing() -> AbstractContextManager[None]:
    return room.writing_to(_place())


def require_room(said: bytes = b"") -> None:
    room.require(Path(tempfile.gettempdir()), said, _place())


def remove_leftovers() -> None:
    for path in Path(tempfile.gettempdir()).glob(_PREFIX + _RANDOM_PART):
        with suppress(OSError), _opened(path) as fd:
            status = os.fstat(fd)
            if (stat.S_IMODE(status.st_mode), status.st_uid) == (_MODE, os.geteuid()):
                fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if f"/{path.name}".encode() not in Path("/proc/self/mounts").read_bytes():
                    shutil.rmtree(path, ignore_errors=True)


def _place() -> str:
    return f"the temporary folder {tempfile.gettempdir()} ($TMPDIR chooses another)"


@contextmanager
def _opened(path: str | Path) -> Iterator[int]:
    fd = os.open(path, os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield fd
    finally:
        os.close(fd)
