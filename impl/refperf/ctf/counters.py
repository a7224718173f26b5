"""Samples that read counters. perf makes an event of each counter that has changed."""

from collections.abc import Iterator

import numpy as np

from refperf.abi import SampleType
from refperf.ctf.arrays import Array, groups
from refperf.ctf.bulk import Counters, Samples
from refperf.ctf.ids import EventIds
from refperf.reader.attr import Attr


class CounterHistory:
    """The last value of each counter. It is given samples in time order."""

    def __init__(self, ids: EventIds) -> None:
        self._ids = ids
        self._last: dict[tuple[int, int], int] = {}

    def split(
        self, samples: Samples, counters: Counters, attr: Attr
    ) -> Iterator[tuple[int, Array, Samples]]:
        """For each event: its index, the samples in which it changed, and those as its own."""
        # An inherited counter has one id, and a value for each thread.
        per_thread = attr["inherit"] and attr["sample_type"] & SampleType.TID
        threads = samples.words["tid"][counters.samples] if per_thread else counters.ids * 0
        changes = self._changes(counters, threads)
        owners = self._ids.find(counters.ids)
        changed = np.flatnonzero((changes != 0) & (owners >= 0))
        for event, members in groups(owners[changed]):
            picked = changed[members]
            rows = counters.samples[picked]
            own = samples.select(rows)
            own.words |= {"id": counters.ids[picked], "period": changes[picked]}
            yield event, rows, own

    def _changes(self, counters: Counters, threads: Array) -> Array:
        order = np.lexsort((threads, counters.ids))
        ids, threads, values = counters.ids[order], threads[order], counters.values[order]
        is_first = np.ones(len(order), bool)
        is_first[1:] = (ids[1:] != ids[:-1]) | (threads[1:] != threads[:-1])
        keys = list(zip(ids[is_first].tolist(), threads[is_first].tolist(), strict=True))
        before = np.roll(values, 1)
        before[is_first] = np.array([self._last.get(key, 0) for key in keys], np.uint64)
        self._last.update(zip(keys, values[np.roll(is_first, -1)].tolist(), strict=True))
        changes = np.empty(len(order), np.uint64)
        changes[order] = values - before
        return changes
