"""The step that maps memory."""

import mmap
import os
from dataclasses import replace
from typing import Any

from perfconform.agent import AgentError, linux, procfs
from perfconform.agent.actors import Actors
from perfconform.agent.files import MapStep
from perfconform.agent.steps.base import Maps, performs

_PROTECTION = {"r": mmap.PROT_READ, "w": mmap.PROT_WRITE, "x": mmap.PROT_EXEC, "-": 0}


@performs("map")
def map_memory(actors: Actors, role: str, **fields: Any) -> Maps:
    step = MapStep(**fields)
    backing = actors.files.backing(step)
    protection = sum(_PROTECTION[letter] for letter in step.protection)
    flags = backing.flags | (mmap.MAP_SHARED if step.shared else mmap.MAP_PRIVATE)
    page = backing.page
    start = actors.call(
        role,
        map_in_actor,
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


def map_in_actor(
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
