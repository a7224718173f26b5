"""The step that makes records which do not compress."""

import binascii
import mmap
import os

from perfconform.agent import linux
from perfconform.agent.actors import Actors
from perfconform.agent.steps.base import Maps, performs

_NAMES, _NAME_LENGTH = 15, 248
"""With the folder that they start in, they come near PATH_MAX."""


@performs("noise")
def noise(actors: Actors, role: str, maps: int) -> Maps:
    folder = actors.files.folder()
    actors.call(role, _map_noise_in_actor, folder, maps)
    return tuple(m for m in actors.executable_maps(role) if m.path.startswith(f"{folder}/"))


def _map_noise_in_actor(folder: str, maps: int) -> None:
    for number in range(maps):
        path = f"{folder}/{_scrambled(number)}"
        os.makedirs(os.path.dirname(path))
        with open(path, "w+b") as file:
            file.truncate(mmap.PAGESIZE)
            protection = mmap.PROT_READ | mmap.PROT_EXEC
            linux.mmap(0, mmap.PAGESIZE, protection, mmap.MAP_PRIVATE, file.fileno(), 0)


def _scrambled(number: int) -> str:
    """The same in each run: the digits of a high power, in which zstd finds no pattern."""
    power: int = (1_000_003 + 2 * number) ** 1200
    text = binascii.b2a_base64(power.to_bytes(3072, "little")).decode().replace("/", "_")
    return "/".join(text[at * _NAME_LENGTH :][:_NAME_LENGTH] for at in range(_NAMES))
