"""The steps that map memory: a plain map, or code with names for `report` and `top` to find."""

import mmap
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from perfconform.agent import AgentError, elf, linux, procfs
from perfconform.agent.actors import Actors
from perfconform.agent.in_actor import maps as in_actor
from perfconform.agent.steps.base import Maps, performs
from perfconform.evidence.conditions import WORKLOAD
from perfconform.evidence.schema import Function, Mapping

_PROTECTION = {"r": mmap.PROT_READ, "w": mmap.PROT_WRITE, "x": mmap.PROT_EXEC, "-": 0}


@performs("map")
def map_memory(actors: Actors, role: str, **fields: Any) -> Maps:
    step = SimpleNamespace(**fields)
    backing = actors.files.backing(step)
    protection = sum(_PROTECTION[letter] for letter in step.protection)
    flags = backing.flags | (mmap.MAP_SHARED if step.shared else mmap.MAP_PRIVATE)
    page = backing.page
    start = actors.call(
        role,
        in_actor.map_apart,
        backing.path,
        step.pages * page,
        protection,
        flags,
        step.offset * page,
        page,
    )
    for mapping in procfs.maps(actors.tids[role], with_data=True):
        if mapping.start == start:
            return (replace(mapping, generation=backing.generation, huge=page > mmap.PAGESIZE),)
    raise AgentError(f"/proc does not show the map that {role} made at {start:#x}")


_STRANGER = linux.NOBODY - 1
_READ_AND_RUN = mmap.PROT_READ | mmap.PROT_EXEC
_ANONYMOUS = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
_ROUNDS_BETWEEN_FAULTS = 1 << 20


@performs("library")
def library(actors: Actors, role: str, **fields: Any) -> Maps:
    step = SimpleNamespace(**fields)
    folder = Path(actors.workdir, "private", step.functions[0])
    folder.mkdir(parents=True)
    path = folder / step.file
    image = elf.shared_object(step.functions, step.caller, step.shifted, id_size=step.id_size)
    own = _private(actors, role, str(folder)) if step.hidden else folder
    (own / step.file).write_bytes(image)
    if step.outside:
        path.write_bytes(elf.shared_object(step.outside, shifted=step.shifted))
    offset = elf.SHIFTED_OFFSET * step.shifted
    if step.replaces:
        old = _last_library(actors, role)[0]
        _forget(actors, role, old)
        start = actors.call(role, in_actor.replace_library, str(path), old.start, old.end, offset)
    else:
        start = _map(actors, role, str(path), len(image) - offset, _READ_AND_RUN, offset)
    return _loaded(actors, role, step.functions, start + elf.TEXT_OFFSET, step.caller)


def _forget(actors: Actors, role: str, replaced: Mapping) -> None:
    """No thread of the process spins in that library any more."""
    threads = procfs.ids(f"/proc/{actors.tids[role]}/task")
    actors.code[:] = [
        own
        for own in actors.code
        if not (actors.tids[own[0].role] in threads and _holds(replaced, own[0].start))
    ]


@performs("borrow")
def borrow(actors: Actors, role: str, functions: Sequence[str], lender: str, **_: object) -> Maps:
    theirs, first = _last_library(actors, lender)
    if theirs in actors.executable_maps(role):
        _loaded(actors, role, functions, first)
        return ()
    size = theirs.end - theirs.start
    actors.call(role, linux.mmap, theirs.start, size, 0, _ANONYMOUS, -1, 0)  # takes that address
    start = _map(actors, role, theirs.path, size, _READ_AND_RUN, theirs.offset)
    return _loaded(actors, role, functions, start + first - theirs.start)


def _last_library(actors: Actors, role: str) -> tuple[Mapping, int]:
    """Its map, and the address of its hottest function."""
    files = [mapping for mapping in actors.executable_maps(role) if mapping.inode]
    for hot, *_ in reversed(actors.code):
        for mapping in files if hot.role == role else ():
            if _holds(mapping, hot.start):
                return mapping, hot.end - elf.FUNCTION_SIZE  # its start may be its caller's
    raise AgentError(f"{role} no longer has a library")


@performs("page-in")
def page_in(actors: Actors, role: str, milliseconds: int) -> None:
    mapping = _last_library(actors, role)[0]
    hot, *others = next(
        own for own in actors.code if own[0].role == role and _holds(mapping, own[0].start)
    )
    # Seldom first: the kernel lengthens a period sooner than it shortens one.
    for function, count in (*((other, _ROUNDS_BETWEEN_FAULTS) for other in others), (hot, 1)):
        actors.call(role, in_actor.page_in, function.start, count, milliseconds)


def hot_functions(actors: Actors) -> list[Function]:
    """The first of each library and JIT in which an actor can still spin."""
    gone = {
        act.role for act in actors.acts if act.verb in ("exec", "exit") and act.role != WORKLOAD
    }
    return [own[0] for own in actors.code if own[0].role not in gone]


@performs("jit")
def jit(actors: Actors, role: str, functions: Sequence[str], foreign: bool, **_: object) -> Maps:
    tid, text = actors.tids[role], elf.text(len(functions))
    start = _map(actors, role, "", len(text), mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    with open(f"/proc/{tid}/mem", "r+b", buffering=0) as memory:
        os.pwrite(memory.fileno(), text, start)
    maps, inner_pid = _loaded(actors, role, functions, start), procfs.nested_ids(tid, "NStgid")[-1]
    with (_private(actors, role, "/tmp") / f"perf-{inner_pid}.map").open("a") as perf_map:
        perf_map.writelines(f"{f.start:x} {f.end - f.start:x} {f.name}\n" for f in actors.code[-1])
        os.fchmod(perf_map.fileno(), 0o644)
        if foreign:
            os.fchown(perf_map.fileno(), _STRANGER, _STRANGER)
    return maps


def _private(actors: Actors, role: str, folder: str) -> Path:
    """The way from here to the actor's own `folder`, which is first made to differ from ours."""
    inside = Path(f"/proc/{actors.tids[role]}/root{os.path.realpath(folder)}")
    inside.mkdir(parents=True, exist_ok=True)
    if inside.samefile(folder):
        actors.call(role, linux.cover, folder, actors.workdir)
    return inside


def _map(actors: Actors, role: str, path: str, size: int, protection: int, offset: int = 0) -> int:
    length = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
    flags = mmap.MAP_PRIVATE if path else _ANONYMOUS
    return actors.call(
        role, in_actor.map_apart, path, length, protection, flags, offset, mmap.PAGESIZE
    )


def _loaded(actors: Actors, role: str, names: Sequence[str], first: int, caller: str = "") -> Maps:
    names = [caller, *names] if caller else names
    starts = zip(names, elf.addresses(first, len(names)), strict=True)
    functions = [Function(role, name, at, at + elf.FUNCTION_SIZE) for name, at in starts]
    actors.functions += functions
    hot, *others = functions[bool(caller) :]
    actors.code.append([replace(hot, start=first), *others])
    return tuple(mapping for mapping in actors.executable_maps(role) if _holds(mapping, first))


def _holds(mapping: Mapping, address: int) -> bool:
    return mapping.start <= address < mapping.end
