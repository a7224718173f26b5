"""The ring buffer through which the kernel hands over one CPU's records.

On arm64 and other CPUs that reorder loads, each side needs both of its barriers:

    the kernel                  the reader
    load the tail               load the head
    (A)                         (C) pairs with B: no record is loaded before the head
    store records               load records
    (B)                         (D) pairs with A: none is overwritten while it is being loaded
    store the head              store the tail
"""

import mmap

from refperf.abi import HEADER
from refperf.record.system import PAGE_SIZE, order_loads

# Where data_head and data_tail lie in the first page, struct perf_event_mmap_page, in words.
_HEAD, _TAIL = 1024 // 8, 1032 // 8


class Ring:
    _PROTECTION = mmap.PROT_READ | mmap.PROT_WRITE

    def __init__(self, fd: int, pages: int) -> None:
        self.fd = fd
        self._size = pages * PAGE_SIZE
        self._memory = mmap.mmap(fd, PAGE_SIZE + self._size, prot=self._PROTECTION)
        # Through a view of words, each access is one load or store, which cannot tear.
        self._words = memoryview(self._memory).cast("Q")

    def read(self) -> bytes:
        """Take out all that is there: whole records, since the head moves only past those."""
        head, tail = self._words[_HEAD], self._words[_TAIL]
        order_loads()
        records = self._copy(tail, head - tail)
        order_loads()
        self._words[_TAIL] = head
        return records

    def _copy(self, position: int, length: int) -> bytes:
        start = PAGE_SIZE + position % self._size
        records = self._memory[start : start + length]
        return records + self._memory[PAGE_SIZE : PAGE_SIZE + length - len(records)]

    def close(self) -> None:
        self._words.release()
        self._memory.close()


class OverwrittenRing(Ring):
    """The kernel writes towards lower addresses, over the oldest records. So the newest starts at
    the head, and only the last may be torn. Pause its output while it is read."""

    _PROTECTION = mmap.PROT_READ  # This is what allows the kernel to overwrite.
    _last_head = 0

    def read(self) -> bytes:
        """What is left of the records since the last call, the oldest first."""
        head = self._words[_HEAD]
        order_loads()
        data = self._copy(head, min(self._size, (self._last_head - head) % (1 << 64)))
        order_loads()  # before the output goes on
        self._last_head, records, offset = head, [], 0
        while offset < len(data) and offset + (size := HEADER.unpack_from(data, offset)[2]) <= len(
            data
        ):
            records.append(data[offset : offset + size])
            offset += size
        return b"".join(reversed(records))
