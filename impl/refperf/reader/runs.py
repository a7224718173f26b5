"""Stepping over a long run of kernel records with numpy, which is worth its import only then."""

from bisect import bisect_left

import numpy as np

from refperf.abi import FIRST_USER_TYPE, RecordType
from refperf.reader.layout import PREFIX, Buffer, ByteOrder


def follow_run(data: Buffer, order: ByteOrder, at: int, end: int) -> tuple[bytes, int]:
    """The offsets (as int64) of the aligned records that follow from `at`, and where they end.

    Every word that looks like a header is a candidate. Nearly all are real, and lead to the next
    candidate. So only the few that do not are followed one by one, and the false ones never are.
    """
    words = (end - at) // 8
    types = np.ndarray(words, PREFIX[order] + "u4", data, at, 8)
    sizes = np.ndarray(words, PREFIX[order] + "u2", data, at + 6, 8)
    plain = (types < FIRST_USER_TYPE) | (types == int(RecordType.FINISHED_ROUND))
    found = np.flatnonzero(plain & (sizes != 0))
    following = found + (sizes[found] >> 3)
    whole = (sizes[found] & 7 == 0) & (following <= words)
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
