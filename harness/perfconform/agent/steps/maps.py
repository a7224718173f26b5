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
from perfconform.agent.steps.base import Maps, performs
from perfconform.evidence.schema import Function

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
        _map_in_actor,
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


def _map_in_actor(
    path: str, length: int, protection: int, flags: int, offset: int, page: int
) -> int:
    """Map between two inaccessible pages, so that the kernel merges the map with no other."""
    room = linux.mmap(0, length + 3 * page, 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
    address = (room + 2 * page - 1) // page * page
    fd = os.open(path, os.O_RDWR) if path else -1
    try:
        return linux.mmap(address, length, protection, flags | linux.MAP_FIXED, fd, offset)
    finally:
        if path:
            os.close(fd)


_STRANGER = linux.NOBODY - 1


@performs("library")
def library(actors: Actors, role: str, functions: Sequence[str], outside: Sequence[str]) -> Maps:
    folder = Path(actors.workdir, "private", functions[0])
    folder.mkdir(parents=True)
    path, image = folder / "libhot.so", elf.shared_object(functions)
    (_private(actors, role, str(folder)) / path.name).write_bytes(image)
    if outside:
        path.write_bytes(elf.shared_object(outside))
    start = _map(actors, role, str(path), len(image), mmap.PROT_READ | mmap.PROT_EXEC)
    return _loaded(actors, role, functions, start + elf.TEXT_OFFSET)


@performs("jit")
def jit(actors: Actors, role: str, functions: Sequence[str], foreign: bool) -> Maps:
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


def _map(actors: Actors, role: str, path: str, size: int, protection: int) -> int:
    length = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
    flags = mmap.MAP_PRIVATE | (0 if path else mmap.MAP_ANONYMOUS)
    return actors.call(role, _map_in_actor, path, length, protection, flags, 0, mmap.PAGESIZE)


def _loaded(actors: Actors, role: str, names: Sequence[str], first: int) -> Maps:
    starts = zip(names, elf.addresses(first, len(names)), strict=True)
    actors.code.append([Function(role, name, at, at + elf.FUNCTION_SIZE) for name, at in starts])
    return tuple(m for m in actors.executable_maps(role) if m.start <= first < m.end)
