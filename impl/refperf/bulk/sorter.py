"""Sorting records by time in bounded memory, whatever their order in the file."""

import os
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import BinaryIO, NamedTuple

import numpy as np

from refperf.bulk.arrays import Array, Pieces, starts_of

RUN_BYTES = 24 << 20
PAGE_BYTES = 64 << 10
BATCH_BYTES = 4 << 20

ENTRY = np.dtype(
    [
        ("time", "u8"),
        ("serial", "u8"),
        ("start", "i8"),
        ("size", "i8"),
        ("kind", "i4"),
        ("place", "i4"),
        ("offset", "i8"),
    ]
)
"""`serial` keeps equal times in file order. The last three belong to the caller."""


class Batch(NamedTuple):
    entries: Array
    data: Array

    @classmethod
    def join(cls, batches: Sequence["Batch"]) -> "Batch":
        entries = np.frombuffer(bytearray().join(b.entries.data for b in batches), ENTRY)
        shifts = starts_of(np.array([len(batch.data) for batch in batches]))
        entries["start"] += np.repeat(shifts, [len(batch.entries) for batch in batches])
        return cls(entries, np.concatenate([batch.data for batch in batches]))

    @property
    def nbytes(self) -> int:
        return self.entries.nbytes + self.data.nbytes

    def sorted(self) -> "Batch":
        order = np.lexsort((self.entries["serial"], self.entries["time"]))
        return Batch(self.entries.take(order), self.data)

    def packed(self) -> "Batch":
        """With the data in the order of the entries, and nothing else in it."""
        entries = self.entries.copy()
        data = Pieces(self.data, entries["start"], entries["size"]).joined()
        entries["start"] = starts_of(entries["size"])
        return Batch(entries, data)


class _Page(NamedTuple):
    first_time: int
    first_serial: int
    at: int
    records: int
    data_size: int


class Sorter:
    """Sorts runs in memory and spills them as pages.

    Pages are read back in the order of their first record. What sorts before the next page's first
    record is then final, and at most one page of each run has to wait.
    """

    def __init__(self, spill: BinaryIO) -> None:
        self.count = 0
        self._spill = spill
        self._run: list[Batch] = []
        self._run_bytes = 0
        self._pages: list[_Page] = []

    def add(self, batch: Batch) -> None:
        if not len(batch.entries):
            return
        batch.entries["serial"] = np.arange(self.count, self.count + len(batch.entries))
        self.count += len(batch.entries)
        self._run.append(batch)
        self._run_bytes += batch.nbytes
        if self._run_bytes >= RUN_BYTES:
            self._spill_run()

    def batches(self) -> Iterator[Batch]:
        """Everything that was added, in order."""
        if self._run:
            self._spill_run()
        self._spill.flush()
        held: list[Batch] = []
        room = BATCH_BYTES
        for page in sorted(self._pages):
            if room <= 0:
                entries, data = Batch.join(held).sorted()
                early = entries["time"] < np.uint64(page.first_time)
                tied = entries["time"] == np.uint64(page.first_time)
                final = np.count_nonzero(early | tied & (entries["serial"] < page.first_serial))
                held = [Batch(entries[final:], data).packed()]
                room = max(BATCH_BYTES, held[0].nbytes)
                yield Batch(entries[:final], data)
            held.append(self._read(page))
            room -= held[-1].nbytes
        if held:
            yield Batch.join(held).sorted()

    def _spill_run(self) -> None:
        run = Batch.join(self._run)
        self._run, self._run_bytes = [], 0
        entries, data = run.sorted().packed()
        page_numbers = starts_of(entries["size"] + ENTRY.itemsize) // PAGE_BYTES
        cuts = np.flatnonzero(np.diff(page_numbers)) + 1
        for first, stop in pairwise([0, *cuts.tolist(), len(entries)]):
            page = entries[first:stop]
            start, size = int(page["start"][0]), int(page["size"].sum())
            page["start"] -= start
            key = int(page["time"][0]), int(page["serial"][0])
            self._pages.append(_Page(*key, self._spill.tell(), len(page), size))
            self._spill.write(page.data)
            self._spill.write(data[start : start + size].data)

    def _read(self, page: _Page) -> Batch:
        split = page.records * ENTRY.itemsize
        stored = os.pread(self._spill.fileno(), split + page.data_size, page.at)
        entries = np.frombuffer(stored, ENTRY, page.records)
        return Batch(entries, np.frombuffer(stored, np.uint8)[split:])
