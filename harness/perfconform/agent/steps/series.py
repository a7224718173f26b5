"""The steps whose every event is known. Each runs one loop of `agent.routines`."""

import mmap
import os
import struct
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from perfconform.agent import cgroups, clocks, routines
from perfconform.agent.actors import Actors
from perfconform.agent.in_actor import series as in_actor
from perfconform.agent.machines import codes
from perfconform.agent.steps.base import Maps, performs
from perfconform.evidence.conditions import CLOCKS
from perfconform.evidence.events import ADDRESSES
from perfconform.evidence.series import STALL, Series

_INTO_PAGE = 0x28
"""So that an address which was rounded to its page is wrong."""
_ROOM_FOR_A_STEP = 1 << 30
_GRND_INSECURE = 4
_RIVALS_LIMIT = 3
"""A rival gives up after this many times the work, in case the actor never replies."""
_PRESENT, _FRAME_NUMBER = 1 << 63, (1 << 55) - 1


@performs("routines")
def load(actors: Actors, role: str) -> Maps:
    path = Path(actors.files.folder(), "libroutines.so")
    size = path.write_bytes(routines.library())
    # A sandbox that is no container was forked from the stage, and may have the stage's.
    replaces = any(m.start == routines.CODE for m in actors.executable_maps(role))
    data = routines.DATA, routines.DATA_END - routines.DATA
    actors.call(role, in_actor.load, str(path), (routines.CODE, size), data, replaces)
    return tuple(m for m in actors.executable_maps(role) if m.start == routines.CODE)


@performs("touch")
def touch(actors: Actors, role: str, links: Sequence[str], count: int, kernel: bool) -> Series:
    # Where the kernel would put them, the interpreter may have had page faults of its own.
    unused = routines.DATA + (1 + len(actors.acts)) * _ROOM_FOR_A_STEP
    first = actors.call(role, in_actor.fresh_pages, unused, count * mmap.PAGESIZE)
    first += _INTO_PAGE if codes.current().faults_tell_offset else 0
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
        _start(actors, role, nanoseconds)
    seen: dict[str, Any] = actors.reply(role)
    seen["began"] |= began
    seen["ended"] |= actors.perf_clock()
    cgroup = cgroups.of_thread(actors.tids[role]) if actors.job.conditions.joins_cgroups else ""
    return replace(plan.series, page_size=mmap.PAGESIZE, cgroup=cgroup, **seen)


def _start(actors: Actors, role: str, nanoseconds: int) -> None:
    work = (routines.counter(), nanoseconds, STALL) if nanoseconds else None
    actors.order(role, in_actor.run, routines.address_of("enter"), routines.BLOCK, CLOCKS, work)


def _run_with_rival(actors: Actors, role: str, nanoseconds: int) -> None:
    """Compete for the actor's CPUs from before it starts, so that it must take turns."""
    own, limit = os.sched_getaffinity(0), time.thread_time_ns() + _RIVALS_LIMIT * nanoseconds
    os.sched_setaffinity(0, os.sched_getaffinity(actors.tids[role]))
    try:
        _start(actors, role, nanoseconds)
        while not actors.has_reply() and time.thread_time_ns() < limit:
            pass
    finally:
        os.sched_setaffinity(0, own)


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
