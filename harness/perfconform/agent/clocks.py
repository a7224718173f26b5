"""Reading the clocks that an event can use, and a thread's time on a CPU."""

import mmap
import os
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from perfconform.agent import linux
from perfconform.agent.in_actor.series import read_clocks
from perfconform.evidence.conditions import CLOCKS
from perfconform.evidence.events import SOFTWARE, read_event
from perfconform.evidence.series import PERF_CLOCK, Readings

_SAMPLE_TIME = 1 << 2
_USER_ONLY = linux.bit_fields(0b110_0000)
_DATA_HEAD = 1024


def read_posix() -> Readings:
    return read_clocks(CLOCKS)


def are_coarse() -> bool:
    return time.clock_getres(time.CLOCK_MONOTONIC) > 1e-6


def _open(name: str, tid: int, period: int = 0, sample_type: int = 0) -> int:
    numbers = SOFTWARE, 64, read_event(name).config, period, sample_type, _USER_ONLY
    return linux.perf_event_open(struct.pack("=IIQQQ8xQ16x", *numbers), tid, -1)


class PerfClock:
    """No system call reads it. So this causes a page fault, and takes the time of its sample."""

    def __init__(self) -> None:
        self._page = mmap.mmap(-1, mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
        self._ring: mmap.mmap | None = None
        with suppress(OSError), open(_open("page-faults", 0, 1, _SAMPLE_TIME), "rb") as event:
            # The kernel overwrites the oldest samples of a ring that is mapped read-only.
            self._ring = mmap.mmap(event.fileno(), 2 * mmap.PAGESIZE, prot=mmap.PROT_READ)

    def read(self) -> Readings:
        """Empty where the agent may not open an event."""
        if self._ring is None:
            return {}
        self._page.madvise(mmap.MADV_DONTNEED)
        self._page[0] = 1
        (head,) = struct.unpack_from("=Q", self._ring, _DATA_HEAD)
        (now,) = struct.unpack_from("=Q", self._ring, mmap.PAGESIZE + (head - 8) % mmap.PAGESIZE)
        return {PERF_CLOCK: now} if head else {}


@contextmanager
def time_on_cpu(tid: int) -> Iterator[Callable[[], int]]:
    """Nanoseconds from now on. Unlike a thread's CPU clock, they include what a hypervisor took."""
    with open(_open("task-clock", tid), "rb", buffering=0) as event:
        yield lambda: struct.unpack("=Q", os.read(event.fileno(), 8))[0]
