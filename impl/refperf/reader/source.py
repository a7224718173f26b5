"""Getting a recording's bytes: a file is mapped, and a pipe is first copied to a temporary file."""

import mmap
import os
import re
import shutil
import stat
import tempfile
from typing import BinaryIO

from refperf.errors import RefperfError
from refperf.reader.header import PIPE_HEADER_SIZE, byte_order
from refperf.reader.layout import Buffer

STANDARD_INPUT = "-"


def load(path: str) -> Buffer:
    try:
        with open(0, "rb", closefd=False) if path == STANDARD_INPUT else open(path, "rb") as file:
            if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                return _map(file)
            start = file.read(PIPE_HEADER_SIZE)
            byte_order(start)
            with tempfile.TemporaryFile() as copy:
                copy.write(start)
                shutil.copyfileobj(file, copy)
                copy.flush()
                return _map(copy)
    except OSError as error:
        raise RefperfError(f"cannot read {path}: {error.strerror}") from None


def thread_files(directory: str) -> list[str]:
    """The names of the files that the threads of `perf record --threads` wrote, in order."""
    try:
        names = [name for name in os.listdir(directory) if re.fullmatch(r"data\.[0-9]+", name)]
    except OSError as error:
        raise RefperfError(f"cannot read {directory}: {error.strerror}") from None
    return sorted(names, key=lambda name: int(name.partition(".")[2]))


def _map(file: BinaryIO) -> Buffer:
    if not os.fstat(file.fileno()).st_size:
        return b""
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
