"""How much of which events a sample stands for."""

from collections.abc import Iterable, Iterator

from refperf.reader.attr import Attr, Event
from refperf.reader.decoder import Decoder
from refperf.reader.framing import Record
from refperf.reader.layout import Fields


class CounterHistory:
    """The last value of each counter that samples read. It is given them in time order."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._last: dict[int | tuple[int, int], int] = {}

    def increases(self, attr: Attr, readings: Iterable[tuple[int, int, int]]) -> Iterator[int]:
        """For each (id, tid, value), how much that counter has counted since it was last read."""
        # An inherited counter keeps its id in every thread, and counts each of them apart.
        per_thread = attr["inherit"]
        for id, tid, value in readings:
            key = (id, tid) if per_thread else id
            last, self._last[key] = self._last.get(key, 0), value
            # A lower value has started again from 0: it was reset, or a new thread has the tid.
            yield value - last if value >= last else value

    def periods(self, record: Record, sample: Fields) -> list[tuple[Event, int]]:
        """A sample that reads counters is one sample of each that has counted since the last."""
        event, by_id = self._decoder.event_of(record), self._decoder.by_id
        values = sample["read"].get("values", [sample["read"]]) if "read" in sample else ()
        if not values or "id" not in values[0]:
            return [(event, sample.get("period", event.attr["sample_period"]))]
        readings = [(value["id"], sample.get("tid", 0), value["value"]) for value in values]
        counted = zip(readings, self.increases(event.attr, readings), strict=True)
        return [(by_id[id], period) for (id, _, _), period in counted if period and id in by_id]
