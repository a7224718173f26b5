"""Turning a record's bytes into fields, given the events that could have written it."""

from collections.abc import Iterable

from refperf.abi import FIRST_USER_TYPE, RecordType, SampleType
from refperf.reader.attr import Event
from refperf.reader.damage import Malformed
from refperf.reader.framing import HEADER_SIZE, Record
from refperf.reader.layout import ByteOrder, Cursor, Fields, fixed, nested, parse
from refperf.reader.records import LAYOUTS, layout_of
from refperf.reader.samples import (
    BRANCH_COUNTERS,
    SAMPLE_HEAD,
    read_layout,
    sample_id_bits,
    sample_layout,
)

_SAMPLE = int(RecordType.SAMPLE)
_READ = int(RecordType.READ)


class _EventLayouts:
    def __init__(self, event: Event) -> None:
        self.sample = sample_layout(event.sample_attr)
        self.read = (*LAYOUTS[_READ], nested("values", *read_layout(event.attr)))
        bits = sample_id_bits(event.attr)
        self.trailer = (fixed(" ".join(SAMPLE_HEAD[bit] for bit in bits)),)
        self.trailer_size = 8 * len(bits)


class Decoder:
    """Decodes the records of a file or of a live ring buffer."""

    def __init__(self, events: Iterable[Event], order: ByteOrder) -> None:
        self.order = order
        self.events: list[Event] = []
        self.by_id: dict[int, Event] = {}
        self.sample_id_offset: int | None = None
        """Where a sample has its id, from its start. The first event decides it for all."""
        self.trailer_id_offset: int | None = None
        """Where any other kernel record has it, back from its end."""
        self._layouts: dict[Event, _EventLayouts] = {}
        for event in events:
            self.add(event)

    def add(self, event: Event) -> None:
        if not self.events:
            head = [bit for bit in SAMPLE_HEAD if event.attr["sample_type"] & int(bit)]
            self.sample_id_offset = _id_offset(head)
            self.trailer_id_offset = _id_offset(sample_id_bits(event.attr)[::-1])
        self.events.append(event)
        self.by_id.update(dict.fromkeys(event.ids, event))
        self._layouts[event] = _EventLayouts(event)

    def group(self, members: list[Event]) -> None:
        """If one event of a group counts on branches, the branch stacks of all have counters."""
        if any(member.attr["branch_sample_type"] & BRANCH_COUNTERS for member in members):
            for member in members:
                member.group_branch_bits = BRANCH_COUNTERS
                self._layouts[member] = _EventLayouts(member)

    def event_of(self, record: Record) -> Event:
        """The event of a kernel record. Synthesized records, with id 0, are the first event's."""
        if len(self.events) == 1:
            return self.events[0]
        if not self.events:
            raise record.damage("no attribute comes before it")
        is_sample = record.type == _SAMPLE
        offset = self.sample_id_offset if is_sample else self.trailer_id_offset
        if offset is None:
            return self.events[0]
        if offset + 8 > len(record.data):
            raise record.damage(f"its {len(record.data)} bytes have no room for an id")
        at = offset if is_sample else len(record.data) - offset
        id = int.from_bytes(record.data[at : at + 8], self.order)
        if is_sample and id and self.by_id and id not in self.by_id:
            raise record.damage(f"no event has the id {id}")
        return self.by_id.get(id, self.events[0])

    def decode(self, record: Record) -> Fields:
        """The fields of a record. A trailer is under `sample_id`. An unknown type has none."""
        cursor = Cursor(record.data, self.order, HEADER_SIZE)
        try:
            if record.type == _SAMPLE:
                return parse(self._layouts[self.event_of(record)].sample, cursor)
            layout = layout_of(record.type, record.misc, record.data)
            if record.type >= FIRST_USER_TYPE or record.type not in LAYOUTS or not self.events:
                return parse(layout, cursor)
            layouts = self._layouts[self.event_of(record)]
            if layouts.trailer_size > cursor.left:
                raise Malformed(f"it has no room for its sample id of {layouts.trailer_size} bytes")
            cursor.end -= layouts.trailer_size
            fields = parse(layouts.read if record.type == _READ else layout, cursor)
            if layouts.trailer_size:
                trailer = Cursor(record.data, self.order, cursor.end)
                fields["sample_id"] = parse(layouts.trailer, trailer)
            return fields
        except Malformed as error:
            raise record.damage(error) from None


def _id_offset(words: list[SampleType]) -> int | None:
    for bit in SampleType.IDENTIFIER, SampleType.ID:
        if bit in words:
            return 8 + 8 * words.index(bit)
    return None
