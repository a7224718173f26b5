"""Many records: an entry for each, and the bytes that the entries point into."""

import mmap
from typing import NamedTuple

import numpy as np

from refperf.bulk.arrays import Array, Pieces

BATCH_BYTES = 4 << 20

ENTRY = np.dtype(
    [
        ("time", "u8"),
        ("serial", "u8"),
        ("start", "i8"),
        ("offset", "i8"),
        ("size", "i4"),
        ("source", "i4"),
        ("kind", "i4"),
        ("place", "i4"),
    ]
)
"""`serial` and `source` belong to the sorter; `kind`, `place` and `offset` to the intake."""


class Batch(NamedTuple):
    entries: Array
    data: Array
    mapping: mmap.mmap | None = None
    """The mapped file that `data` is, if it is one."""

    @property
    def records(self) -> Pieces:
        return Pieces(
            self.data, self.entries["start"].copy(), self.entries["size"].astype(np.int64)
        )

    def release(self) -> None:
        """Keep the pages that have been read from counting as this process's memory."""
        if self.mapping:
            self.mapping.madvise(mmap.MADV_DONTNEED)
