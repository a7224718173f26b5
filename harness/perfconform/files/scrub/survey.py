"""A first pass, which learns what is mapped and what the clock is, to translate both."""

from bisect import bisect_right
from collections.abc import Iterable

import numpy as np

from perfconform.perfdata import RecordType
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.constants import MISC_CPUMODE_MASK
from perfconform.perfdata.rows import Words
from perfconform.perfdata.walk import Batch

KERNEL_BASE = 0xFFFF_A000_0000_0000
"""The kernel's mappings are moved here, each to a slot of its own."""
IN_THE_KERNEL = KERNEL_BASE - 0x1000
"""Stands for every kernel address that is in no mapping."""
USER_MODES = 2, 5

_KERNEL_MODES = 1, 4
_NO_PID = 0xFFFF_FFFF
_USER_END = 1 << 57
_KERNEL_START = 1 << 63
_CONTEXTS = 2**64 - 4095
"""From here on, an entry of a call chain says whose the next ones are."""
_LONGEST = 64 << 20
"""Old perfs stretch a kernel mapping to the next one, or to the end of memory, and then its length
tells where it starts. No code is longer than this."""
_X86_MODULES = 0xFFFF_FFFF_C000_0000
"""Modules and BPF programs start near here, so the distance to one tells where the kernel is."""
_WALL_CLOCK = 10**18
"""No machine has been up for this many nanoseconds, and 1970 is longer ago."""
_NO_TIME = 2**64 - 1


class Survey:
    def __init__(self, batches: Iterable[Batch]) -> None:
        self.types: set[int] = set()
        self._user = np.empty((0, 2), np.uint64)
        self._kernel: set[tuple[int, int]] = set()
        self._last_uptime, self._first_date = 0, _NO_TIME
        for columns in map(Columns, batches):
            self.types.update(columns.counts)
            self._note_mappings(columns)
            self._note_times(columns.times[0])
        self._kernel_starts = sorted({_X86_MODULES, _CONTEXTS, *(s for s, _ in self._kernel)})
        self._edges, self._masks, self._additions = self._table()

    @property
    def has_dates(self) -> bool:
        return self._first_date != _NO_TIME

    def times(self, times: Words) -> Words:
        """Times of day become times since boot, at the same distances and in the same order."""
        if times.max(initial=0) < _WALL_CLOCK:
            return times
        first = np.uint64(self._first_date)
        moved = np.maximum(times, first) - first + np.uint64(self._last_uptime + 10**9)
        moved[times >= _KERNEL_START] = _NO_TIME
        return np.where(times >= _WALL_CLOCK, moved, times)

    def addresses(self, addresses: Words) -> Words:
        """Those in a user mapping stay, and those in a kernel mapping move with it.

        Any other may be a word that an unwinder took from the stack, and is not kept.
        """
        rows = self._edges.searchsorted(addresses, "right")
        return addresses * self._masks.take(rows) + self._additions.take(rows)

    def mapping(self, misc: int, pid: int, addr: int, size: int, pgoff: int) -> tuple[int, ...]:
        if not _is_kernel(misc, pid, addr):
            return tuple(number if number < _USER_END else 0 for number in (addr, size, pgoff))
        start, end = _kernel_extent(addr, size, pgoff)
        if not start:
            return 0, min(size, _LONGEST), 0
        moved = int(self.addresses(np.array([start], np.uint64))[0])
        # The kernel's own mapping has the address of a symbol for its offset.
        pgoff = moved + pgoff - start if start <= pgoff < end else 0
        return moved, _LONGEST if self._is_stretched(start, end) else min(end - start, size), pgoff

    def _next_start(self, start: int) -> int:
        return self._kernel_starts[bisect_right(self._kernel_starts, start)]

    def _is_stretched(self, start: int, end: int) -> bool:
        """Some perfs end it where the next one starts, and some a byte before."""
        return end - start == _LONGEST or self._next_start(end - 1) - end <= 1

    def _note_mappings(self, columns: Columns) -> None:
        rows = columns.rows(RecordType.MMAP, RecordType.MMAP2)
        rows = rows[columns.sizes[rows] >= 40]
        at = columns.starts[rows]
        numbers = [columns.words(at + 8, 32), *(columns.words(at + n) for n in (16, 24, 32))]
        user = []
        for misc, pid, addr, size, pgoff in zip(
            *(column.tolist() for column in (columns.misc[rows], *numbers)), strict=True
        ):
            if _is_kernel(misc, pid, addr):
                self._kernel.add(_kernel_extent(addr, size, pgoff))
            elif addr + size <= _USER_END:
                user.append((addr, addr + size))
        if user:
            self._user = _merged(np.concatenate((self._user, np.array(user, np.uint64))))
        at = columns.starts[columns.rows(RecordType.KSYMBOL)]
        symbols = columns.words(at + 8).tolist(), columns.words(at + 16, 32).tolist()
        self._kernel.update(_kernel_extent(a, size, 0) for a, size in zip(*symbols, strict=True))

    def _note_times(self, times: Words) -> None:
        if (newest := int(times.max(initial=0))) >= _WALL_CLOCK:
            dates = times[(times >= _WALL_CLOCK) & (times < _KERNEL_START)]
            self._first_date = int(dates.min(initial=self._first_date))
            newest = int(times[times < _WALL_CLOCK].max(initial=0))
        self._last_uptime = max(self._last_uptime, newest)

    def _table(self) -> tuple[Words, Words, Words]:
        """The edges between stretches of addresses, and for each stretch a factor and a term."""
        # Mappings that overlap keep their distance, so a stretched one must not reach the next.
        extents = [
            (start, min(end, self._next_start(start)) if self._is_stretched(start, end) else end)
            for start, end in self._kernel
            if start
        ]
        kernel = _merged(np.array(extents, np.uint64).reshape(-1, 2))
        fixed = np.array([_KERNEL_START, _CONTEXTS], np.uint64)
        edges = np.unique(np.concatenate((self._user.ravel(), kernel.ravel(), fixed)))
        firsts = np.concatenate((np.zeros(1, np.uint64), edges))
        kept = (self._user.ravel().searchsorted(firsts, "right") % 2 == 1) | (firsts >= _CONTEXTS)
        additions = np.uint64(IN_THE_KERNEL) * ((firsts >= _KERNEL_START) & ~kept)
        slot = KERNEL_BASE
        for start, end in kernel.tolist():
            rows = slice(*firsts.searchsorted(np.array([start, end], np.uint64)))
            kept[rows], additions[rows] = True, (slot - start) % 2**64
            slot += -(-(end - start) // _LONGEST) * _LONGEST
        return edges, kept.astype(np.uint64), additions


def _is_kernel(misc: int, pid: int, addr: int) -> bool:
    mode = misc & MISC_CPUMODE_MASK
    return mode in _KERNEL_MODES or addr >= _USER_END or (pid == _NO_PID and mode not in USER_MODES)


def _kernel_extent(addr: int, size: int, pgoff: int) -> tuple[int, int]:
    """It starts at 0 if the recorder was not allowed to know."""
    if pgoff > addr + _LONGEST:  # Old perfs start the kernel's mapping far below the kernel.
        addr, size = pgoff, _LONGEST
    start = min(addr, _CONTEXTS - 1)
    return start, min(start + max(min(size, _LONGEST), 1), _CONTEXTS)


def _merged(extents: Words) -> Words:
    """In order, with those that overlap made one."""
    if not len(extents):
        return extents
    starts, ends = extents[extents[:, 0].argsort()].T
    reach = np.maximum.accumulate(ends)
    firsts = np.flatnonzero(np.concatenate(([True], starts[1:] >= reach[:-1])))
    return np.stack((starts[firsts], np.maximum.reduceat(ends, firsts)), axis=1)
