"""The kernel's frames in a page fault like those of `touch`, from a sample of the agent's own."""

import ctypes
import mmap
import struct
from contextlib import suppress

from perfconform.agent import linux
from perfconform.evidence.events import SOFTWARE, read_event

_ADDRESS_AND_CHAIN = 1 << 3 | 1 << 5
_KERNEL_ONLY = 0b101_0000
_DATA_HEAD, _RING_PAGES = 1024, 4
_SAMPLE, _CONTEXT_USER = 9, 2**64 - 512
_START = struct.Struct("=I2xHQQ")
"""A sample's type, size, address and number of entries."""


def of_page_fault() -> tuple[int, ...]:
    """The innermost first. Empty if the kernel does not show them all.

    Call it while no recorder runs: events that fire together can share one call chain.
    """
    config, flags = read_event("page-faults").config, linux.bit_fields(_KERNEL_ONLY)
    attribute = struct.pack("=IIQQQ8xQ16x", SOFTWARE, 64, config, 1, _ADDRESS_AND_CHAIN, flags)
    with (
        suppress(OSError),
        mmap.mmap(-1, mmap.PAGESIZE, flags=mmap.MAP_PRIVATE) as page,
        open(linux.perf_event_open(attribute, 0, -1), "r+b", buffering=0) as event,
        mmap.mmap(event.fileno(), (1 + _RING_PAGES) * mmap.PAGESIZE) as ring,
    ):
        address = ctypes.addressof(ctypes.c_char.from_buffer(page))
        linux.getcpu(address)
        (head,) = struct.unpack_from("=Q", ring, _DATA_HEAD)
        return _frames_at(address, ring[mmap.PAGESIZE :][:head])
    return ()


def _frames_at(address: int, records: bytes) -> tuple[int, ...]:
    while len(records) >= _START.size:
        type, size, touched, length = _START.unpack_from(records)
        if (type, touched) == (_SAMPLE, address):
            chain = struct.unpack_from(f"={length}Q", records, _START.size)
            is_whole = _CONTEXT_USER in chain[:-1]  # the depth limit left room for a user's frame
            return chain[1 : chain.index(_CONTEXT_USER)] if is_whole else ()
        records = records[size:]
    return ()
