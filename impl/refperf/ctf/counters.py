"""Samples that read counters. perf makes an event of each counter that has changed."""

from collections.abc import Iterator

import numpy as np

from refperf.bulk.arrays import Array, groups
from refperf.bulk.ids import EventIds
from refperf.bulk.samples import Counters, Samples
from refperf.reader import CounterHistory
from refperf.reader.attr import Attr


def split_by_counter(
    samples: Samples, counters: Counters, attr: Attr, history: CounterHistory, ids: EventIds
) -> Iterator[tuple[int, Array, Samples]]:
    """For each event: its index, the samples in which it changed, and those as its own."""
    tids = samples.word("tid")[counters.samples]
    readings = zip(counters.ids.tolist(), tids.tolist(), counters.values.tolist(), strict=True)
    changes = np.fromiter(history.increases(attr, readings), np.uint64)
    owners = ids.find(counters.ids)
    changed = np.flatnonzero((changes != 0) & (owners >= 0))
    for event, members in groups(owners[changed]):
        picked = changed[members]
        rows = counters.samples[picked]
        own = samples.select(rows)
        own.words |= {"id": counters.ids[picked], "period": changes[picked]}
        yield event, rows, own
