"""Sorting records by time in bounded memory, whatever their order in the file."""

import mmap
import os
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import BinaryIO, NamedTuple

import numpy as np

from refperf.bulk.arrays import Array, Pieces, groups, starts_of
from refperf.bulk.batch import BATCH_BYTES, ENTRY, Batch

RUN_ENTRIES = 1 << 17
PAGE_ENTRIES = 1 << 10
MERGED_ENTRIES = 1 << 16


class _Page(NamedTuple):
    first_time: int
    first_serial: int
    at: int
    entries: int


class Sorter:
    """Only entries are sorted. A record stays where it is mapped, or else is copied to `spill`.

    Runs of entries are sorted in memory and spilled as pages, which are read back in the order of
    their first entry. What sorts before the next page's first entry is then final, and at most one
    page of each run has to wait. `serial` keeps equal times in file order.
    """

    def __init__(self, spill: BinaryIO) -> None:
        self.count = 0
        self._spill = spill
        self._sources: dict[mmap.mmap | None, int] = {}
        """The number of each mapped file. None is the spill."""
        self._run: list[Array] = []
        self._run_start = 0
        self._pages: list[_Page] = []

    def add(self, batch: Batch) -> None:
        entries = batch.entries
        if len(entries):
            if not batch.mapping:
                kept = batch.records.joined()
                entries["start"] = self._spill.tell() + starts_of(entries["size"])
                self._spill.write(kept.data)
            entries["source"] = self._sources.setdefault(batch.mapping, len(self._sources))
            entries["serial"] = np.arange(self.count, self.count + len(entries))
            self.count += len(entries)
            self._run.append(entries)
        batch.release()
        if self.count - self._run_start >= RUN_ENTRIES:
            self._spill_run()

    def batches(self) -> Iterator[Batch]:
        """Everything that was added, in order."""
        if self._run:
            self._spill_run()
        self._spill.flush()
        sources = [
            mapping or mmap.mmap(self._spill.fileno(), 0, access=mmap.ACCESS_READ)
            for mapping in self._sources
        ]
        for entries in self._merged():
            numbers = starts_of(entries["size"]) // BATCH_BYTES
            cuts = np.flatnonzero(np.diff(numbers)) + 1
            for first, stop in pairwise([0, *cuts.tolist(), len(entries)]):
                yield (batch := _with_data(entries[first:stop], sources))
                batch.release()

    def _merged(self) -> Iterator[Array]:
        held: list[Array] = []
        room = MERGED_ENTRIES
        for page in sorted(self._pages):
            if room <= 0:
                entries = _sorted(held)
                early = entries["time"] < np.uint64(page.first_time)
                tied = entries["time"] == np.uint64(page.first_time)
                final = np.count_nonzero(early | tied & (entries["serial"] < page.first_serial))
                held = [entries[final:]]
                room = max(MERGED_ENTRIES, len(held[0]))
                yield entries[:final]
            stored = os.pread(self._spill.fileno(), page.entries * ENTRY.itemsize, page.at)
            held.append(np.frombuffer(stored, ENTRY))
            room -= page.entries
        if held:
            yield _sorted(held)

    def _spill_run(self) -> None:
        entries, at = _sorted(self._run), self._spill.tell()
        self._run, self._run_start = [], self.count
        self._spill.write(entries.data)
        for first in range(0, len(entries), PAGE_ENTRIES):
            key = int(entries["time"][first]), int(entries["serial"][first])
            size = min(PAGE_ENTRIES, len(entries) - first)
            self._pages.append(_Page(*key, at + first * ENTRY.itemsize, size))


def _sorted(parts: Sequence[Array]) -> Array:
    entries = np.frombuffer(bytearray().join(part.data for part in parts), ENTRY)
    times, serials = entries["time"].copy(), entries["serial"].copy()
    if np.all(times[1:] > times[:-1]):
        return entries
    order = np.argsort(times, kind="stable")  # quick on stretches that are in order already
    times, serials = times[order], serials[order]
    if np.any((times[1:] == times[:-1]) & (serials[1:] < serials[:-1])):
        order = order[np.lexsort((serials, times))]
    return entries.take(order)


def _with_data(entries: Array, sources: Sequence[mmap.mmap]) -> Batch:
    parts = [
        (rows, Batch(entries, np.frombuffer(sources[source], np.uint8), sources[source]))
        for source, rows in groups(entries["source"])
    ]
    if len(parts) == 1:
        return parts[0][1]
    sizes = entries["size"]
    joined = Pieces.packed(np.empty(sizes.sum(dtype=np.int64), np.uint8), sizes)
    for rows, part in parts:
        Pieces(part.data, entries["start"][rows], sizes[rows]).copy_to(
            joined.data, joined.starts[rows]
        )
        part.release()
    entries["start"] = joined.starts
    return Batch(entries, joined.data)
