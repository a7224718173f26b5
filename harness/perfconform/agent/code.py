"""Code with names, put where only an actor's own mount namespace has it."""

import mmap
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from perfconform.agent import elf, linux, procfs
from perfconform.evidence.schema import Function
from perfconform.recorders.scenarios.model import Jit, Library

Order = Callable[..., int]
"""Gives the actor an order, and returns its reply."""

_STRANGER = linux.NOBODY - 1


def load_library(step: Library, tid: int, order: Order, stage: str) -> list[Function]:
    folder = Path(stage, "private", step.functions[0])
    folder.mkdir(parents=True)
    path, image = folder / "libhot.so", elf.shared_object(step.functions)
    (_private(str(folder), tid, order, stage) / path.name).write_bytes(image)
    if step.outside:
        path.write_bytes(elf.shared_object(step.outside))
    start = _map(order, str(path), len(image), mmap.PROT_READ | mmap.PROT_EXEC, 0)
    return list(_functions(step, start + elf.TEXT_OFFSET))


def load_jit(step: Jit, tid: int, order: Order, stage: str) -> list[Function]:
    text = elf.text(len(step.functions))
    protection = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
    start = _map(order, "", len(text), protection, mmap.MAP_ANONYMOUS)
    with open(f"/proc/{tid}/mem", "r+b", buffering=0) as memory:
        os.pwrite(memory.fileno(), text, start)
    functions = list(_functions(step, start))
    inner_pid = procfs.nested_ids(tid, "NStgid")[-1]
    with (_private("/tmp", tid, order, stage) / f"perf-{inner_pid}.map").open("a") as perf_map:
        perf_map.writelines(f"{f.start:x} {f.end - f.start:x} {f.name}\n" for f in functions)
        os.fchmod(perf_map.fileno(), 0o644)
        if step.foreign:
            os.fchown(perf_map.fileno(), _STRANGER, _STRANGER)
    return functions


def _private(folder: str, tid: int, order: Order, stage: str) -> Path:
    """The way from here to the actor's own `folder`, which is first made to differ from ours."""
    inside = Path(f"/proc/{tid}/root{os.path.realpath(folder)}")
    inside.mkdir(parents=True, exist_ok=True)
    if inside.samefile(folder):
        order("cover", folder, stage)
    return inside


def _map(order: Order, path: str, size: int, protection: int, flags: int) -> int:
    length = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
    return order("map", path, length, protection, flags | mmap.MAP_PRIVATE, 0, mmap.PAGESIZE)


def _functions(step: Library | Jit, first: int) -> Iterator[Function]:
    for name, start in zip(step.functions, elf.addresses(first, len(step.functions)), strict=True):
        yield Function(step.role, name, start, start + elf.FUNCTION_SIZE)
