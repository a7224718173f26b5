"""Mapping the routines, and running one of their loops between two readings of the clocks."""

from __future__ import annotations

import ctypes
import mmap
import resource
import time

from perfconform.agent import linux

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def load(path: str, code: tuple[int, int], data: tuple[int, int], replaces: bool) -> None:
    """`code` and `data` are an address and a size."""
    flags = mmap.MAP_PRIVATE | (linux.MAP_FIXED if replaces else linux.MAP_FIXED_NOREPLACE)
    with open(path, "rb") as file:
        linux.mmap(*code, mmap.PROT_READ | mmap.PROT_EXEC, flags, file.fileno(), 0)
    fresh_pages(*data, flags)


def fresh_pages(address: int, size: int, flags: int = mmap.MAP_PRIVATE) -> int:
    writable = mmap.PROT_READ | mmap.PROT_WRITE
    start = linux.mmap(address, size, writable, flags | mmap.MAP_ANONYMOUS, -1, 0)
    linux.keep_pages_small(start, size)
    return start


def run(
    entry: int, block: int, clocks: dict[str, int], work: tuple[int, int, int] | None
) -> dict[str, object]:
    """Enter the routines once, or with `work`, which is what `_work` takes, again and again."""
    enter = linux.function_at(entry)
    outer_before = resource.getrusage(resource.RUSAGE_THREAD)
    began = read_clocks(clocks)
    inner_before = resource.getrusage(resource.RUSAGE_THREAD)
    worked = _work(enter, block, *work) if work else {}
    if not work:
        enter(block)
    inner_after = resource.getrusage(resource.RUSAGE_THREAD)
    ended = read_clocks(clocks)
    outer_after = resource.getrusage(resource.RUSAGE_THREAD)
    switches = [usage.ru_nvcsw + usage.ru_nivcsw for usage in (outer_before, outer_after)]
    return {
        "began": began,
        "ended": ended,
        "fewest_sleeps": inner_after.ru_nvcsw - inner_before.ru_nvcsw,
        "fewest_preemptions": inner_after.ru_nivcsw - inner_before.ru_nivcsw,
        "most_switches": switches[1] - switches[0],
        **worked,
    }


def read_clocks(clocks: dict[str, int]) -> dict[str, int]:
    return {name: time.clock_gettime_ns(id) for name, id in clocks.items()}


def _work(
    enter: Callable[[int], None], block: int, counter: int, nanoseconds: int, stall: int
) -> dict[str, int]:
    """In bursts that are long beside the time between them, and short enough to show a stall."""
    rounds, burst = ctypes.c_uint64.from_address(counter), stall // 8
    steady = count = 0
    start = then = time.thread_time_ns()
    while steady < nanoseconds:
        enter(block)
        now = time.thread_time_ns()
        steady, count = steady + min(now - then, stall), count + rounds.value
        if now - then < 2 * burst:
            rounds.value += rounds.value // 2 + 1
        elif now - then > 4 * burst:
            rounds.value -= rounds.value // 8
        then = now
    return {"count": count, "steady_time": steady, "most_time": then - start}
