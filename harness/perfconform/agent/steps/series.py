"""The steps whose every event is known. Each runs one loop of `agent.routines`."""

import ctypes
import mmap
import os
import resource
import struct
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from perfconform.agent import cgroups, clocks, linux, machines, routines
from perfconform.agent.actors import Actors
from perfconform.agent.steps.base import Maps, performs
from perfconform.evidence.events import ADDRESSES
from perfconform.evidence.series import STALL, Series

_INTO_PAGE = 0x28
"""So that an address which was rounded to its page is wrong."""
_ROOM_FOR_A_STEP = 1 << 30
_GRND_INSECURE = 4
_BURST = STALL // 8
_RIVALS_LIMIT = 3
"""A rival gives up after this many times the work, in case the actor never replies."""
_PRESENT, _FRAME_NUMBER = 1 << 63, (1 << 55) - 1


@performs("routines")
def load(actors: Actors, role: str) -> Maps:
    path = Path(actors.files.folder(), "libroutines.so")
    size = path.write_bytes(routines.library())
    # A sandbox that is no container was forked from the stage, and may have the stage's.
    replaces = any(m.start == routines.CODE for m in actors.executable_maps(role))
    actors.call(role, _load_in_actor, str(path), size, replaces)
    return tuple(m for m in actors.executable_maps(role) if m.start == routines.CODE)


def _load_in_actor(path: str, size: int, replaces: bool) -> None:
    flags = mmap.MAP_PRIVATE | (linux.MAP_FIXED if replaces else linux.MAP_FIXED_NOREPLACE)
    with open(path, "rb") as file:
        linux.mmap(routines.CODE, size, mmap.PROT_READ | mmap.PROT_EXEC, flags, file.fileno(), 0)
    _fresh_pages_in_actor(routines.DATA_END - routines.DATA, routines.DATA, flags)


def _fresh_pages_in_actor(size: int, address: int = 0, flags: int = mmap.MAP_PRIVATE) -> int:
    writable = mmap.PROT_READ | mmap.PROT_WRITE
    start = linux.mmap(address, size, writable, flags | mmap.MAP_ANONYMOUS, -1, 0)
    linux.keep_pages_small(start, size)
    return start


@performs("touch")
def touch(actors: Actors, role: str, links: Sequence[str], count: int, kernel: bool) -> Series:
    # Where the kernel would put them, the interpreter may have had page faults of its own.
    unused = routines.DATA + (1 + len(actors.acts)) * _ROOM_FOR_A_STEP
    first = actors.call(role, _fresh_pages_in_actor, count * mmap.PAGESIZE, unused)
    first += _INTO_PAGE if machines.code().faults_tell_offset else 0
    loop, call = ("system_call", "getcpu") if kernel else ("store", "")
    plan = routines.plan(loop, links, count, first, mmap.PAGESIZE, call, (0, 0) if kernel else ())
    series = _run(actors, role, plan)
    pages = range(first, first + count * mmap.PAGESIZE, mmap.PAGESIZE)
    return replace(series, physical=_physical(actors.tids[role], pages))


@performs("write")
def write(actors: Actors, role: str, links: Sequence[str], count: int) -> Series:
    tid, variable = actors.tids[role], ADDRESSES["VARIABLE"]
    plan = routines.plan("store", links, count, variable)
    _prepare(tid, plan)
    before = _physical(tid, [variable])
    series = _run(actors, role, plan)
    return replace(series, physical=before if before == _physical(tid, [variable]) else ())


@performs("call")
def call(actors: Actors, role: str, links: Sequence[str], count: int) -> Series:
    return _run(actors, role, routines.plan("visit", links, count))


@performs("syscall")
def syscall(actors: Actors, role: str, links: Sequence[str], count: int, argument: int) -> Series:
    return _run(actors, role, routines.plan("system_call", links, count, argument, 1, "getpgid"))


@performs("sleep")
def sleep(actors: Actors, role: str, links: Sequence[str], count: int, milliseconds: int) -> Series:
    plan = routines.plan("system_call", links, count, routines.SCRATCH, 0, "nanosleep", [0])
    duration = struct.pack("=qq", milliseconds // 1000, milliseconds % 1000 * 1_000_000)
    return _run(actors, role, plan._replace(memory={**plan.memory, routines.SCRATCH: duration}))


@performs("work")
def work(
    actors: Actors, role: str, links: Sequence[str], milliseconds: int, kernel: bool, rival: bool
) -> Series:
    random_bytes = routines.SCRATCH, 0, "getrandom", (routines.SCRATCH_SIZE, _GRND_INSECURE)
    if kernel:
        plan = routines.plan("system_call", links, 1, *random_bytes)
    else:
        plan = routines.plan("compute", links, 1)
    with clocks.time_on_cpu(actors.tids[role]) as elapsed:
        series = _run(actors, role, plan, milliseconds * 1_000_000, rival)
        most = max(series.most_time, elapsed())
    fixed = tuple(register for register in series.registers if not register.stride)
    return replace(series, most_time=most, registers=fixed)


def _prepare(tid: int, plan: routines.Plan) -> None:
    """Writing these pages also makes them present, so that the loop causes no other page fault."""
    with open(f"/proc/{tid}/mem", "r+b", buffering=0) as memory:
        for address, content in plan.memory.items():
            os.pwrite(memory.fileno(), content, address)


def _run(
    actors: Actors, role: str, plan: routines.Plan, nanoseconds: int = 0, rival: bool = False
) -> Series:
    _prepare(actors.tids[role], plan)
    began = actors.perf_clock()
    if rival:
        _run_with_rival(actors, role, nanoseconds)
    else:
        actors.order(role, _run_in_actor, nanoseconds)
    seen: dict[str, Any] = actors.reply(role)
    seen["began"] |= began
    seen["ended"] |= actors.perf_clock()
    cgroup = cgroups.of_thread(actors.tids[role]) if actors.job.conditions.joins_cgroups else ""
    return replace(plan.series, page_size=mmap.PAGESIZE, cgroup=cgroup, **seen)


def _run_with_rival(actors: Actors, role: str, nanoseconds: int) -> None:
    """Compete for the actor's CPUs from before it starts, so that it must take turns."""
    own, limit = os.sched_getaffinity(0), time.thread_time_ns() + _RIVALS_LIMIT * nanoseconds
    os.sched_setaffinity(0, os.sched_getaffinity(actors.tids[role]))
    try:
        actors.order(role, _run_in_actor, nanoseconds)
        while not actors.has_reply() and time.thread_time_ns() < limit:
            pass
    finally:
        os.sched_setaffinity(0, own)


def _run_in_actor(nanoseconds: int) -> dict[str, object]:
    enter = linux.function_at(routines.address_of("enter"))
    outer_before = resource.getrusage(resource.RUSAGE_THREAD)
    began = clocks.read_posix()
    inner_before = resource.getrusage(resource.RUSAGE_THREAD)
    worked = _work_in_actor(nanoseconds) if nanoseconds else {}
    if not nanoseconds:
        enter(routines.BLOCK)
    inner_after = resource.getrusage(resource.RUSAGE_THREAD)
    ended = clocks.read_posix()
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


def _work_in_actor(nanoseconds: int) -> dict[str, int]:
    """In bursts that are long beside the time between them, and short enough to show a stall."""
    enter = linux.function_at(routines.address_of("enter"))
    rounds = ctypes.c_uint64.from_address(routines.counter())
    steady = count = 0
    start = then = time.thread_time_ns()
    while steady < nanoseconds:
        enter(routines.BLOCK)
        now = time.thread_time_ns()
        steady, count = steady + min(now - then, STALL), count + rounds.value
        if now - then < 2 * _BURST:
            rounds.value += rounds.value // 2 + 1
        elif now - then > 4 * _BURST:
            rounds.value -= rounds.value // 8
        then = now
    return {"count": count, "steady_time": steady, "most_time": then - start}


def _physical(tid: int, addresses: Sequence[int]) -> tuple[int, ...]:
    found = []
    try:
        with open(f"/proc/{tid}/pagemap", "rb", buffering=0) as table:
            for address in addresses:
                page, offset = divmod(address, mmap.PAGESIZE)
                (entry,) = struct.unpack("=Q", os.pread(table.fileno(), 8, 8 * page))
                if not (entry & _PRESENT and entry & _FRAME_NUMBER):
                    return ()
                found.append((entry & _FRAME_NUMBER) * mmap.PAGESIZE + offset)
    except FileNotFoundError:
        return ()
    return tuple(found)
