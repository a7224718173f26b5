"""Mapping memory, and faulting code in."""

import mmap
import os
import time

from perfconform.agent import linux


def map_apart(path: str, length: int, protection: int, flags: int, offset: int, page: int) -> int:
    """Map between two inaccessible pages, so that the kernel merges the map with no other."""
    room = linux.mmap(0, length + 3 * page, 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
    address = (room + 2 * page - 1) // page * page
    fd = os.open(path, os.O_RDWR) if path else -1
    try:
        return linux.mmap(address, length, protection, flags | linux.MAP_FIXED, fd, offset)
    finally:
        if path:
            os.close(fd)


def replace_library(path: str, start: int, end: int, offset: int) -> int:
    with open(path, "rb") as file:
        flags = mmap.MAP_PRIVATE | linux.MAP_FIXED
        protection = mmap.PROT_READ | mmap.PROT_EXEC
        return linux.mmap(start, end - start, protection, flags, file.fileno(), offset)


def page_in(address: int, count: int, milliseconds: int) -> None:
    function, end = linux.function_at(address), time.thread_time() + milliseconds / 1000
    while time.thread_time() < end:
        linux.drop_page(address)
        function(count)
