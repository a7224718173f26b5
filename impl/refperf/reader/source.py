"""Getting a recording's bytes: a plain file is mapped, and any other is first copied to one."""

import argparse
import mmap
import os
import re
import select
import stat
import sys
import tempfile
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from refperf.errors import failing_as
from refperf.reader.damage import Incomplete
from refperf.reader.header import PIPE_HEADER_SIZE, byte_order
from refperf.reader.layout import Buffer
from refperf.reader.packed import compression_of, unpack
from refperf.reader.text import LONGEST_PREAMBLE, pipe_header_at, text_end

STANDARD_INPUT = "-"

_CHUNK_BYTES = 1 << 16


def add_input_flag(parser: argparse.ArgumentParser) -> None:
    summary = "the recording, or - for standard input (default: a pipe there, else perf.data)"
    parser.add_argument("-i", "--input", metavar="FILE", help=summary)


def default_input() -> str:
    """As in perf, standard input if it is a pipe. One that is closed and empty does not count."""
    if sys.stdin and stat.S_ISFIFO(os.fstat(0).st_mode):
        poll = select.poll()
        poll.register(0, select.POLLIN)
        if any(events & select.POLLIN for _, events in poll.poll()):
            return STANDARD_INPUT
    return "perf.data"


def load(path: str) -> tuple[Buffer, Incomplete | None]:
    """The bytes, unpacked if need be, and a complaint if their compressed file is cut short."""
    with (
        failing_as(f"cannot read {path}"),
        open(0, "rb", closefd=False) if path == STANDARD_INPUT else open(path, "rb") as file,
    ):
        start = file.read(PIPE_HEADER_SIZE)
        chunks = chain([start], iter(lambda: file.read(_CHUNK_BYTES), b""))
        if method := compression_of(start):
            return _map_copy(unpack(method, chunks), path)
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            return _map(file), None
        return _map_copy(chunks, path)


def load_thread_file(path: str) -> Buffer:
    with failing_as(f"cannot read {path}"), open(path, "rb") as file:
        return _map(file)


def thread_files(directory: str) -> list[str]:
    """The names of the files that the threads of `perf record --threads` wrote, in order."""
    with failing_as(f"cannot read {directory}"):
        names = [name for name in os.listdir(directory) if re.fullmatch(r"data\.[0-9]+", name)]
    return sorted(names, key=lambda name: int(name.partition(".")[2]))


def _map_copy(chunks: Iterator[bytes], path: str) -> tuple[Buffer, Incomplete | None]:
    start, cut = b"", None
    while _may_lead_to_header(start) and (chunk := next(chunks, None)) is not None:
        start += chunk
    # What is no recording may never end, so it is refused at once.
    byte_order(start[pipe_header_at(start) or 0 :])
    with (
        failing_as(f"cannot copy {path} to a temporary file", "TMPDIR chooses its folder"),
        tempfile.TemporaryFile() as copy,
    ):
        try:
            copy.writelines(chain([start], chunks))
        except Incomplete as error:
            cut = error
        copy.flush()
        return _map(copy), cut


def _may_lead_to_header(start: bytes) -> bool:
    """A header's first 8 bytes are text, and its next 8 are not."""
    after_text = len(start) - text_end(start, 0, len(start))
    return len(start) < PIPE_HEADER_SIZE or (after_text < 8 and len(start) < LONGEST_PREAMBLE)


def _map(file: BinaryIO) -> Buffer:
    if not os.fstat(file.fileno()).st_size:
        return b""
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
