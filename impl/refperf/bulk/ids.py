"""Finding the events of many ids at once."""

from collections.abc import Sequence

import numpy as np

from refperf.bulk.arrays import Array
from refperf.reader import Event


class EventIds:
    def __init__(self, events: Sequence[Event]) -> None:
        self.event_count = len(events)
        owners = {id: index for index, event in enumerate(events) for id in event.ids}
        ids = sorted(owners)
        self._ids = np.array(ids, np.uint64)
        self._owners = np.array([owners[id] for id in ids], np.int64)

    def find(self, ids: Array) -> Array:
        """The index of each id's event, or -1."""
        if not len(self._ids):
            return np.full(len(ids), -1)
        places = np.searchsorted(self._ids, ids) % len(self._ids)
        return np.where(self._ids[places] == ids, self._owners[places], -1)
