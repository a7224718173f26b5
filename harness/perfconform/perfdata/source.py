"""The bytes of a recording: a regular file, or a stream that can be read once."""

import io
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from mmap import ACCESS_READ, MADV_DONTNEED, mmap
from typing import BinaryIO

from perfconform.common.errors import NO_ROOM

WINDOW = 4 << 20
"""How much is read at a time: enough to make numpy's cost per call vanish, and no more."""


class Source:
    def __init__(self, file: BinaryIO, *, owned: bool) -> None:
        self._file = file
        self._to_close = file if owned else None
        self._head = b""
        self.size: int | None = _regular_size(file)
        """None for a stream."""

    def head(self, size: int) -> bytes:
        """The first bytes, which `chunks` still gives afterwards."""
        if self.size is not None:
            return self.read(0, size)
        while len(self._head) < size and (more := self._file.read(size - len(self._head))):
            self._head += more
        return self._head[:size]

    def unpack(self, unpacker: Callable[[bytes, BinaryIO], BinaryIO], taken: int) -> None:
        """From now on, give what `unpacker` makes of the first `taken` bytes and the rest."""
        head = self._head or self._file.read(taken)
        self._file, self._head, self.size = unpacker(head, self._file), b"", None

    def spool(self) -> None:
        """Turn a stream into a temporary file, so that it can be read in any order."""
        if self.size is None:
            import tempfile  # Seldom needed, and the import shows in the time of a check.

            copy = tempfile.TemporaryFile()  # noqa: SIM115
            try:
                copy.writelines(self.chunks(0, None))
                copy.flush()
            except BaseException as error:
                with suppress(OSError):  # It tries once more to write what it holds.
                    copy.close()
                if isinstance(error, OSError) and error.errno in NO_ROOM:
                    error.strerror = f"{error.strerror}, for a copy in {tempfile.gettempdir()}"
                raise
            self.close()
            self._file, self._to_close, self.size = copy, copy, copy.tell()

    def read(self, offset: int, size: int) -> bytes:
        """As many of these bytes as the file has."""
        size = min(size, (self.size or 0) - offset)
        return os.pread(self._file.fileno(), size, offset) if size > 0 else b""

    def chunks(self, start: int, end: int | None) -> Iterator[bytes | memoryview]:
        if self.size is None:
            yield self._head[start:]
            yield from iter(lambda: self._file.read(WINDOW), b"")
        else:
            yield memoryview(self.mapped)[start:end]

    def release(self) -> None:
        """Give back the pages that were read, so that a large file does not count as memory."""
        if self.size is not None:
            self.mapped.madvise(MADV_DONTNEED)

    @cached_property
    def mapped(self) -> mmap:
        """The whole file. The mapping outlives `close`, for features that are decoded later."""
        return mmap(self._file.fileno(), 0, access=ACCESS_READ)

    def close(self) -> None:
        if self._to_close:
            self._to_close.close()


def _regular_size(file: BinaryIO) -> int | None:
    """The size of a plain file that is open at its start. A GzipFile has a `fileno` too."""
    if not isinstance(getattr(file, "raw", file), io.FileIO):
        return None
    status = os.fstat(file.fileno())
    usable = stat.S_ISREG(status.st_mode) and status.st_size > 0 and file.tell() == 0
    return status.st_size if usable else None
