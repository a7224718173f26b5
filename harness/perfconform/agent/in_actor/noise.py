"""Mapping files whose paths do not compress."""

import binascii
import mmap
import os

from perfconform.agent import linux

_NAMES, _NAME_LENGTH = 15, 248
"""With the folder that they start in, they come near PATH_MAX."""


def map_noise(folder: str, maps: int) -> None:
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
