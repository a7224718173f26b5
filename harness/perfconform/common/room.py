"""Naming a full disk as that, so that neither perfconform nor the tested program is blamed."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from perfconform.common.errors import NO_ROOM, HarnessError

_SOME_ROOM = 64 << 10
_AMPLE_ROOM = 64 << 20


class NoRoomError(HarnessError):
    """A disk or a quota is full."""


@contextmanager
def writing_to(place: Path | str) -> Iterator[None]:
    """For a block that writes nowhere else. A failed write does not say where it went."""
    try:
        yield
    except OSError as error:
        # shutil.copytree keeps only the words of its errors.
        causes = [os.strerror(n) for n in NO_ROOM if f"[Errno {n}]" in str(error)]
        if not causes:
            raise
        raise NoRoomError(f"no room in {place}: {causes[0]}") from None


def require(folder: Path, said: bytes = b"", place: str = "") -> None:
    """Call this before judging a program that wrote to the folder, with what it printed.

    One that complains of a full disk may have removed its files since, so more must then be free.
    """
    complains = any(os.strerror(n).encode() in said for n in (errno.ENOSPC, errno.EDQUOT))
    with (
        suppress(PermissionError, FileNotFoundError),
        writing_to(place or folder),
        tempfile.TemporaryFile(dir=folder) as probe,
    ):
        for _ in range(_AMPLE_ROOM // _SOME_ROOM if complains else 1):
            probe.write(os.urandom(_SOME_ROOM))  # a file system may compress zeroes away
