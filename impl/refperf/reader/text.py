"""Messages that went into a recording, as they do with `perf record -o - >file 2>&1`."""

import re

from refperf.reader.layout import Buffer

_NOT_TEXT = re.compile(rb"[\x00-\x06\x0e-\x1a\x1c-\x1f]")
_PIPE_HEADER = re.compile(rb"PERFILE2\x10\0{7}|2ELIFREP\0{7}\x10")

LONGEST_PREAMBLE = 1 << 16
"""How much text may come before the header of a pipe."""


def text_end(data: Buffer, start: int, end: int) -> int:
    found = _NOT_TEXT.search(data, start, end)
    return found.start() if found else end


def is_text(data: Buffer, start: int, end: int) -> bool:
    return start < end == text_end(data, start, end)


def pipe_header_at(data: Buffer, start: int = 0) -> int | None:
    """Where the header of a pipe is, if nothing but text lies between `start` and it."""
    found = _PIPE_HEADER.search(data, start, start + LONGEST_PREAMBLE)
    return found.start() if found and text_end(data, start, found.end()) > found.start() else None
