"""Large crowds take turns. Two runs on one machine would use up a `pid_max` of 32768."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from perfconform.agent import waiting

_LARGE = 1000
_LOCK = "\0perfconform-crowd"
"""An abstract socket: one process can bind it, and it leaves no file however that ends."""


@contextmanager
def turn_for(threads: int, seconds: float) -> Iterator[None]:
    """After waiting this long, the scenario tries its luck."""
    if threads < _LARGE:
        yield
        return
    with socket.socket(socket.AF_UNIX) as lock:
        waiting.until(lambda: _binds(lock), seconds)
        yield


def _binds(lock: socket.socket) -> bool:
    try:
        lock.bind(_LOCK)
    except OSError:
        return False
    return True
