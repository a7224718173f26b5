"""The ring buffer through which the kernel hands over one CPU's records."""

import mmap

from refperf.record.system import PAGE_SIZE

# Where data_head and data_tail lie in the first page, struct perf_event_mmap_page, in words.
_HEAD, _TAIL = 1024 // 8, 1032 // 8


class Ring:
    def __init__(self, fd: int, pages: int) -> None:
        self.fd = fd
        self._size = pages * PAGE_SIZE
        self._memory = mmap.mmap(fd, PAGE_SIZE + self._size)
        # Through a view of words, each access is one load or store, which cannot tear.
        self._words = memoryview(self._memory).cast("Q")

    def read(self) -> bytes:
        """Take out all that is there: whole records, since the head moves only past those."""
        head, tail = self._words[_HEAD], self._words[_TAIL]
        start = PAGE_SIZE + tail % self._size
        records = self._memory[start : start + head - tail]
        if wrapped := head - tail - len(records):
            records += self._memory[PAGE_SIZE : PAGE_SIZE + wrapped]
        self._words[_TAIL] = head
        return records

    def close(self) -> None:
        self._words.release()
        self._memory.close()
