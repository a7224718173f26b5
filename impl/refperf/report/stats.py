"""`report --stats`: how many records there are of each type, in all and for each event."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from refperf.abi import RecordType, SampleType
from refperf.reader import Block, CounterHistory, Event, Record, Recording, event_name
from refperf.report.lines import RECORD_NAMES
from refperf.text import printable


class Stats:
    def __init__(self, recording: Recording) -> None:
        self._events = recording.events
        self._decoder = recording.decoder
        self._counters = CounterHistory(recording.decoder)
        self._totals: Counter[int] = Counter()
        self._by_event: dict[Event, Counter[int]] = defaultdict(Counter)

    def add_block(self, block: Block) -> None:
        """With one plain event, the types are all that we need, and they are quick to count."""
        data = block.data
        words = Counter([data[start : start + 4] for start in block.starts])
        types = {int.from_bytes(word, block.order): count for word, count in words.items()}
        plain = len(self._events) == 1 and not self._events[0].attr["sample_type"] & SampleType.READ
        if not plain or RecordType.LOST_SAMPLES in types:
            for start in block.starts:
                self.add(block.record(start))
        else:
            self._totals.update(types)
            self._by_event[self._events[0]][RecordType.SAMPLE] += types.get(RecordType.SAMPLE, 0)

    def add(self, record: Record) -> None:
        self._totals[record.type] += 1
        if record.type == RecordType.SAMPLE:
            event = self._decoder.event_of(record)
            if event.attr["sample_type"] & int(SampleType.READ):
                for member, _ in self._counters.periods(record, self._decoder.decode(record)):
                    self._by_event[member][record.type] += 1
            else:
                self._by_event[event][record.type] += 1
        elif record.type == RecordType.LOST_SAMPLES:
            lost = self._decoder.decode(record)["lost"]
            self._by_event[self._decoder.event_of(record)][record.type] += lost

    def lines(self) -> Iterator[str]:
        total = self._totals.total()
        yield ""
        yield "Aggregated stats:"
        yield _line("TOTAL", total)
        for type, count in sorted(self._totals.items()):
            name = RECORD_NAMES.get(type, f"type {type}")
            yield f"{_line(name, count)}  ({100 * count / total:4.1f}%)"
        for event in self._events:
            if counts := +self._by_event[event]:
                yield f"{printable(event_name(event))} stats:"
                yield from (_line(RecordType(type).name, counts[type]) for type in sorted(counts))


def _line(name: str, count: int) -> str:
    return f"{name:>16} events: {count:10}"
