"""Stepping over a long run of kernel records with numpy, which is worth its import only then."""

import struct
from bisect import bisect_left

import numpy as np

from refperf.abi import FIRST_USER_TYPE, RecordType
from refperf.reader.layout import PREFIX, Buffer, ByteOrder

_CACHED_WORDS = 1 << 15
"""How many words are searched at a time, for them to stay in the processor's cache."""
_HAS_SIZE = np.uint64(1 << 48)


def follow_run(data: Buffer, order: ByteOrder, at: int, end: int) -> tuple[bytes, int]:
    """The offsets (as int64) of the aligned records that follow from `at`, and where they end.

    Every word that looks like a header is a candidate. Nearly all are real, and lead to the next
    candidate. So only the few that do not are followed one by one, and the false ones never are.
    """
    words = (end - at) // 8
    stored = np.frombuffer(data, "<u8", words, at)
    # A type below 128 and a size that is a multiple of 8, in the bytes as they are stored.
    zeros = int.from_bytes(struct.pack(PREFIX[order] + "IHH", 2**32 - 128, 0, 7), "little")
    likely = np.empty(words, bool)
    for first in range(0, words, _CACHED_WORDS):
        part = stored[first : first + _CACHED_WORDS]
        likely[first : first + len(part)] = (part & np.uint64(zeros) == 0) & (part >= _HAS_SIZE)
    found = np.flatnonzero(likely)
    headers = stored[found]
    types = headers.view(PREFIX[order] + "u4")[::2]
    following = found + (headers.view(PREFIX[order] + "u2")[3::4] >> 3)
    plain = (types < FIRST_USER_TYPE) | (types == int(RecordType.FINISHED_ROUND))
    whole = plain & (following <= words)
    found, following = found[whole], following[whole]
    if not len(found) or found[0]:
        return b"", at

    lasts = np.flatnonzero(following != np.append(found[1:], -1))
    jumps = np.searchsorted(found, following[lasts]).clip(max=len(found) - 1)
    jumps[found[jumps] != following[lasts]] = -1
    run_ends, next_runs = lasts.tolist(), jumps.tolist()
    real = np.zeros(len(found), bool)
    first = run = 0
    while first >= 0:
        run = bisect_left(run_ends, first, run)
        real[first : run_ends[run] + 1] = True
        first = next_runs[run]
    return (at + 8 * found[real]).astype(np.int64).tobytes(), at + 8 * int(following[run_ends[run]])
