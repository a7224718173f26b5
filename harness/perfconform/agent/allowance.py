"""The room that a case's recorders get for their files and their output."""

import os

from perfconform.agent import AgentError, linux

DEFAULT = 256 << 20

_MOST = 1 << 60
"""A size that does not fit 64 bits would wrap around."""
_MARGIN = 1 << 20
"""The tmpfs holds this much more, so that a recorder passes the limit before a write fails."""
_LOG_END = 512 << 10
"""How much is kept of a long log's start, and of its end."""


class Allowance:
    def __init__(self, folder: str, limit: int) -> None:
        """`folder` is a tmpfs of the case's own. What it holds by now does not count."""
        self._folder, self._limit = folder, limit
        self._taken = self._used()
        linux.resize_tmpfs(folder, self._taken + min(limit, _MOST) + _MARGIN)

    def enforce(self, more: int = 0) -> None:
        """`more` is output that is not in a file yet."""
        refuse_above(self._limit, self._used() - self._taken + more)

    def _used(self) -> int:
        status = os.statvfs(self._folder)
        return (status.f_blocks - status.f_bfree) * status.f_frsize


def refuse_above(limit: int, size: int) -> None:
    if size > limit:
        shown = f"{limit} bytes" if limit % (1 << 20) else f"{limit >> 20} MiB"
        raise AgentError(
            f"the recorder's files and output passed the limit of {shown}; "
            "raise it with --max-output"
        )


def start_and_end(log: str) -> bytes:
    """A long log loses its middle, in whole lines where it has any, and a line says so."""
    size = os.path.getsize(log)
    with open(log, "rb") as file:
        if size <= 2 * _LOG_END:
            return file.read(size)
        start = file.read(_LOG_END)
        file.seek(size - _LOG_END)
        end = file.read(_LOG_END)
    start = start[: start.rfind(b"\n") + 1] or start
    end = end.partition(b"\n")[2] or end
    cut = f"[perfconform cut {size - len(start) - len(end)} of this log's {size} bytes here]\n"
    return start + b"\n" * (not start.endswith(b"\n")) + cut.encode() + end
