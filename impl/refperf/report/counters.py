"""How much of which events a sample stands for."""

from refperf.reader import Decoder, Event, Fields, Record


class Counters:
    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._last: dict[tuple[int, int | None], int] = {}

    def periods(self, record: Record, sample: Fields) -> list[tuple[Event, int]]:
        """A sample that reads counters is one sample of each that has moved since the last."""
        event = self._decoder.event_of(record)
        readings = sample["read"].get("values", [sample["read"]]) if "read" in sample else ()
        if not readings or "id" not in readings[0]:
            return [(event, sample.get("period", event.attr["sample_period"]))]
        # An inherited counter keeps its id in every thread, and counts each of them apart.
        thread = sample.get("tid") if event.attr["inherit"] else None
        periods = []
        for reading in readings:
            key = reading["id"], thread
            moved = reading["value"] - self._last.get(key, 0)
            self._last[key] = reading["value"]
            if moved and reading["id"] in self._decoder.by_id:
                period = moved if moved > 0 else reading["value"]
                periods.append((self._decoder.by_id[reading["id"]], period))
        return periods
