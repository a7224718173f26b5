"""Putting records in time order as they come, for `top` and `report -D`."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from operator import attrgetter

from refperf.abi import RecordType
from refperf.reader import Damage, Decoder, Record
from refperf.reader.ordered import Decoded, time_of

_BY_TIME = attrgetter("time")


class Rounds:
    """A recorder empties every buffer once a round.

    So when a round ends, nothing can still come that is older than the newest record of the round
    before it.
    """

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._waiting: list[Decoded] = []
        self._safe = 0

    def add(self, records: Iterable[Record]) -> Iterator[Decoded]:
        """Yields what can be released. One with no time, as if synthesized, never waits."""
        for record in records:
            fields = self._decoder.decode(record)
            if not (time := time_of(record, fields)):
                yield Decoded(record, fields, time)
            else:
                self._waiting.append(Decoded(record, fields, time))
            if record.type == RecordType.FINISHED_ROUND and not record.file:
                yield from self.finish_round()

    def finish_round(self) -> list[Decoded]:
        self._waiting.sort(key=_BY_TIME)
        count = bisect_right(self._waiting, self._safe, key=_BY_TIME)
        if self._waiting:
            self._safe = max(self._safe, self._waiting[-1].time)
        released, self._waiting = self._waiting[:count], self._waiting[count:]
        return released

    def flush(self) -> list[Decoded]:
        return self.finish_round() + self.finish_round()


def in_time_order(records: Iterable[Record], decoder: Decoder) -> Iterator[Decoded]:
    """Damage is raised only after everything that came before it."""
    rounds = Rounds(decoder)
    try:
        yield from rounds.add(records)
    except Damage:
        yield from rounds.flush()
        raise
    yield from rounds.flush()
