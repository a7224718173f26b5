"""Finding where records start, without a step of Python for each.

numpy finds every word of a window that could be a header, and notes where one such word does not
lead to the next. From a true boundary, all the words up to that break are true headers. Any other
record is stepped over by hand.
"""

import threading
from bisect import bisect_left
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from perfconform.perfdata.constants import RECORD_HEADER_SIZE, ByteOrder, RecordType
from perfconform.perfdata.fields import STRUCT_PREFIX
from perfconform.perfdata.gaps import starts_with_text
from perfconform.perfdata.record import HEADER

Indexes = NDArray[np.intp]

SIGNIFICANT = frozenset(
    {
        RecordType.HEADER_ATTR,
        RecordType.HEADER_TRACING_DATA,
        RecordType.AUXTRACE,
        RecordType.EVENT_UPDATE,
        RecordType.HEADER_FEATURE,
        RecordType.COMPRESSED,
        RecordType.COMPRESSED2,
        RecordType.SIMPLEPERF_EVENT_ID,
    }
)
"""Records that change how the rest is read. All others are plain."""

_SMALL_TYPES = 128
_PLAIN = np.array([type not in SIGNIFICANT for type in range(_SMALL_TYPES)])
_BY_HAND_FIRST = 16
"""A search pays only for a long stretch of records, so a stretch must first prove itself."""
_BLOCK = 1 << 16
"""How many words are searched at a time, for them to stay in the processor's cache."""


class Boundaries:
    """The plain records of one window."""

    def __init__(self, window: memoryview, order: ByteOrder, *, ahead: bool = False) -> None:
        """With `ahead`, another core starts on the usual alignment at once."""
        self.window = window
        self._order: ByteOrder = order
        self._chains: dict[int, _Chains] = {}
        self._searching = threading.Lock()
        if ahead:
            with suppress(RuntimeError):  # With no thread to be had, `follow` searches.
                threading.Thread(target=self._chains_at, args=(0,)).start()

    def _chains_at(self, phase: int) -> "_Chains":
        with self._searching:
            if phase not in self._chains:
                self._chains[phase] = _Chains(self.window, phase, self._order)
            return self._chains[phase]

    def follow(self, at: int) -> tuple[Indexes, int]:
        """The starts of the whole, plain records from `at` on, and where the last one ends."""
        window, unpack = self.window, HEADER[self._order].unpack_from
        parts: list[Indexes | list[int]] = []
        by_hand: list[int] = []
        while len(window) - at >= RECORD_HEADER_SIZE:
            type, _, size = unpack(window, at)
            if type in SIGNIFICANT or not RECORD_HEADER_SIZE <= size <= len(window) - at:
                break
            if type < _SMALL_TYPES and size % 8 == 0 and len(by_hand) >= _BY_HAND_FIRST:
                chain, at = self._chains_at(at % 8).follow(at)
                parts += by_hand, chain
                by_hand = []
            elif type > 0xFF and starts_with_text(window, at, self._order):
                break
            else:
                by_hand.append(at)
                at += size
        return np.concatenate([np.asarray(part, np.intp) for part in (*parts, by_hand)]), at


class _Chains:
    """The words of a window that could be headers of plain records, at one alignment."""

    def __init__(self, window: memoryview, phase: int, order: ByteOrder) -> None:
        words = np.frombuffer(window, "<u8", (len(window) - phase) // 8, phase)
        # A type below 128 and a size that is a multiple of 8, in the bytes as they are stored.
        zeros = np.uint64(int.from_bytes(HEADER[order].pack(2**32 - _SMALL_TYPES, 0, 7), "little"))
        # The size is in the last two bytes, and is not 0.
        least = np.uint64(1 << 48)
        indexes, candidates = [], []
        for first in range(0, len(words), _BLOCK):
            block = words[first : first + _BLOCK]
            (found,) = (((block & zeros) == 0) & (block >= least)).nonzero()
            indexes.append(found + first)
            candidates.append(block[found])
        headers, prefix = np.concatenate(candidates), STRUCT_PREFIX[order]
        self._starts = np.concatenate(indexes) * 8 + phase
        self._ends = self._starts + headers.view(prefix + "u2")[3::4]
        usable = _PLAIN.take(headers.view(prefix + "u4")[::2]) & (self._ends <= len(window))
        breaks = np.flatnonzero((self._ends[:-1] != self._starts[1:]) | ~usable[1:])
        self._breaks: list[int] = [*breaks.tolist(), len(self._starts) - 1]

    def follow(self, at: int) -> tuple[Indexes, int]:
        """The records that chain from the candidate at `at`, and where the last one ends."""
        first = int(self._starts.searchsorted(at))
        last = self._breaks[bisect_left(self._breaks, first)]
        return self._starts[first : last + 1], int(self._ends[last])
