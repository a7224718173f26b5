"""Code with names, put where only an actor's own mount namespace has it."""

import mmap
import os
from collections.abc import Sequence
from pathlib import Path

from perfconform.agent import elf, linux, procfs
from perfconform.agent.actors import Actors
from perfconform.agent.steps.base import Maps, performs
from perfconform.agent.steps.maps import map_in_actor
from perfconform.evidence.schema import Function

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
    return actors.call(role, map_in_actor, path, length, protection, flags, 0, mmap.PAGESIZE)


def _loaded(actors: Actors, role: str, names: Sequence[str], first: int) -> Maps:
    starts = zip(names, elf.addresses(first, len(names)), strict=True)
    actors.code.append([Function(role, name, at, at + elf.FUNCTION_SIZE) for name, at in starts])
    return tuple(m for m in actors.executable_maps(role) if m.start <= first < m.end)
