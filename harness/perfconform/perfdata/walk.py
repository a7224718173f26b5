"""One pass over the records of a recording, in batches, with the compressed ones expanded."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from perfconform.perfdata.attribute import MOST_ATTRIBUTES, Attribute, EventTable
from perfconform.perfdata.chains import Indexes
from perfconform.perfdata.compression import Allowance, Decompressor
from perfconform.perfdata.constants import ByteOrder, RecordType
from perfconform.perfdata.damage import DecompressionLimitError, FormatError, Gap, OnDamage
from perfconform.perfdata.features import BITS, Feature
from perfconform.perfdata.framing import Run, Splitter, holds_payload
from perfconform.perfdata.record import HEADER, Place, Record
from perfconform.perfdata.source import WINDOW

_CONTAINERS = RecordType.COMPRESSED, RecordType.COMPRESSED2
_DEFINE_EVENTS = RecordType.HEADER_ATTR, RecordType.SIMPLEPERF_EVENT_ID
_MOST_RUNS = 4096
_UPDATE_NAME = 2


@dataclass(frozen=True, eq=False)
class Batch:
    """Records of one file, in order. `events` is right for them until the next batch is taken."""

    data: memoryview
    starts: Indexes
    order: ByteOrder
    events: EventTable
    run_starts: list[int]
    run_places: list[Place]

    def __iter__(self) -> Iterator[Record]:
        return map(self._record_at, self.starts.tolist())

    def __getitem__(self, index: int) -> Record:
        return self._record_at(int(self.starts[index]))

    def select(self, rows: Indexes) -> Iterator[Record]:
        return map(self._record_at, self.starts[rows].tolist())

    def place(self, start: int) -> Place:
        """Where `data[start]` is stored."""
        run = bisect_right(self.run_starts, start) - 1
        return self.run_places[run].advanced(start - self.run_starts[run])

    def _record_at(self, start: int) -> Record:
        size = HEADER[self.order].unpack_from(self.data, start)[2]
        raw = bytes(self.data[start : start + size])
        return Record(raw, self.place(start), self.order, self.events)


class Places:
    """Where records of many batches are stored, by number, without an object for each."""

    def __init__(self) -> None:
        self._numbers: list[int] = []
        self._runs: list[Place] = []
        self._end = 0

    def add(self, batch: Batch, rows: Indexes) -> Indexes:
        starts = batch.starts[rows]
        for run in np.unique(np.searchsorted(batch.run_starts, starts, "right") - 1).tolist():
            self._numbers.append(self._end + batch.run_starts[run])
            self._runs.append(batch.run_places[run])
        numbers = starts + self._end
        self._end += len(batch.data)
        return numbers

    def __getitem__(self, number: int) -> Place:
        run = bisect_right(self._numbers, number) - 1
        return self._runs[run].advanced(number - self._numbers[run])


class Walk:
    """Learns attributes and features from the records that carry them, as it passes."""

    def __init__(
        self,
        order: ByteOrder,
        events: EventTable,
        features: dict[str, Feature],
        on_damage: OnDamage,
        max_decompressed: int | None,
        file_allowance: Allowance | None = None,
    ) -> None:
        self.order: ByteOrder = order
        self.events = events
        self.features = features
        self._on_damage = on_damage
        self.allowance = Allowance(max_decompressed, file_allowance)
        self.fullest: tuple[int, Record] | None = None
        """The most bytes that one compressed record has expanded to, and that record."""
        self.empty_containers = 0
        """How many compressed records have expanded to nothing."""
        self.first_break: FormatError | None = None
        """The first damage to the chain of records."""
        self.end = 0
        """Where the records of the file that was read last should end."""
        for feature in features.values():
            self._describe_events(feature)

    def batches(
        self, chunks: Iterable[bytes | memoryview], start: Place, end: int | None = None
    ) -> Iterator[Batch]:
        """The records of one file, whose first chunk is at `start`.

        `end`, if it is known, spares reading on after a break just to measure what is lost.
        """
        held: list[tuple[Run, Place]] = []
        size, only_significant = 0, True
        try:
            for item in _Stream(self, start).runs(chunks, end):
                if isinstance(item, FormatError):
                    yield from self._release(held)
                    self.first_break = self.first_break or item
                    self._on_damage(item)
                    continue
                run, place = item
                large = len(run.data) >= WINDOW // 2
                if large or (run.significant in _DEFINE_EVENTS and not only_significant):
                    yield from self._release(held)
                if not held:
                    size, only_significant = 0, True
                # A view would keep alive the whole chunk that a few bytes came in.
                held.append(
                    item if large else (run._replace(data=memoryview(bytes(run.data))), place)
                )
                size += len(run.data)
                only_significant &= bool(run.significant)
                if run.significant and run.significant not in _CONTAINERS:
                    self._learn(self.record(run, place))
                if size >= WINDOW // 2 or len(held) >= _MOST_RUNS:
                    yield from self._release(held)
        except DecompressionLimitError:
            yield from self._release(held)
            raise
        yield from self._release(held)

    def record(self, run: Run, place: Place) -> Record:
        return Record(bytes(run.data), place, self.order, self.events)

    def learn_tracing_data(self, data: bytes, place: Place) -> None:
        self._learn_feature(BITS["tracing_data"], data, place)

    def _release(self, held: list[tuple[Run, Place]]) -> Iterator[Batch]:
        if not held:
            return
        runs, places = [run for run, _ in held], [place for _, place in held]
        held.clear()
        if len(runs) == 1:
            yield Batch(runs[0].data, runs[0].starts, self.order, self.events, [0], places)
            return
        run_starts = [0, *np.cumsum([len(run.data) for run in runs[:-1]], dtype=int).tolist()]
        data = memoryview(b"".join(run.data for run in runs))
        starts = np.concatenate([run.starts + at for run, at in zip(runs, run_starts, strict=True)])
        yield Batch(data, starts, self.order, self.events, run_starts, places)

    def _learn(self, record: Record) -> None:
        if record.damaged:
            return
        match record.type:
            case RecordType.HEADER_ATTR if len(self.events.attributes) < MOST_ATTRIBUTES:
                offset = record.place.advanced(8).offset
                self.events.add(Attribute(offset, record["attr"], self.order, record["id"]))
            case RecordType.EVENT_UPDATE if record["type"] == _UPDATE_NAME:
                self.events.name(record["id"], None, record["value"])
            case RecordType.SIMPLEPERF_EVENT_ID:
                for entry in record["entries"]:
                    self.events.add_id(entry["attr_id"], entry["event_id"])
            case RecordType.HEADER_TRACING_DATA if holds_payload(record.raw, self.order):
                self.learn_tracing_data(
                    record.raw[12 : 12 + record["size"]], record.place.advanced(12)
                )
            # perf ends the features with an empty one, numbered one past the last that it knows.
            case RecordType.HEADER_FEATURE if record["feat_id"] < 256 and (
                record["data"] or record["feat_id"] in (BITS["branch_stack"], BITS["stat"])
            ):
                self._learn_feature(record["feat_id"], record["data"], record.place.advanced(16))

    def _learn_feature(self, bit: int, data: bytes, place: Place) -> None:
        feature = Feature(bit, data, range(len(data)), place.offset, self.order, self.features)
        earlier = self.features.get(feature.name)
        # A second copy must not hide the damage that a reader meets in the first.
        if not (earlier and earlier.damage):
            self.features[feature.name] = feature
        self._describe_events(feature)

    def _describe_events(self, feature: Feature) -> None:
        if feature.name == "event_desc" and not feature.damage:
            for position, event in enumerate(feature.value or ()):
                self.events.name(event.ids[0] if event.ids else None, position, event.name)
        elif feature.name == "group_desc" and not feature.damage:
            for group in (feature.value or ())[: len(self.events.attributes)]:
                self.events.group(group["leader_idx"], group["nr_members"])


class _Stream:
    """The runs of one file, with those of each container after it, and the damage among them."""

    def __init__(self, walk: Walk, start: Place) -> None:
        self._walk = walk
        self._start = self._container = start
        self._outer = Splitter(walk.order, start.offset, self._outer_place, walk.learn_tracing_data)
        self._inner = Splitter(walk.order, 0, self._inner_place, walk.learn_tracing_data)
        self._decompressor: Decompressor | None = None
        self._last: Record | None = None
        self._inner_broken = False

    def runs(
        self, chunks: Iterable[bytes | memoryview], known_end: int | None
    ) -> Iterator[tuple[Run, Place] | FormatError]:
        chunks, end = iter(chunks), self._start.offset
        try:
            for chunk in chunks:
                end += len(chunk)
                for run in self._outer.feed(chunk):
                    if isinstance(run, FormatError):
                        yield run
                        continue
                    place = self._outer_place(run.position)
                    yield run, place
                    if run.significant in _CONTAINERS and not self._inner_broken:
                        yield from self._expand(self._walk.record(run, place))
            self._outer.finish()
            if not self._inner_broken:
                self._inner.finish()
                if self._decompressor and self._last:
                    self._decompressor.finish(self._last)
        except FormatError as damage:
            if (gap := damage.skipped) and gap.place.inner_offset is None:
                end = known_end or end + sum(map(len, chunks))
                damage.skipped = gap._replace(size=end - gap.place.offset)
            yield damage
        self._walk.end = end

    def _expand(self, container: Record) -> Iterator[tuple[Run, Place] | FormatError]:
        self._last, self._container = container, container.place
        self._decompressor = self._decompressor or Decompressor(self._walk.allowance)
        size = 0
        try:
            for chunk in self._decompressor.expand(container):
                size += len(chunk)
                if not self._walk.fullest or size > self._walk.fullest[0]:
                    self._walk.fullest = size, container
                for run in self._inner.feed(chunk):
                    if isinstance(run, FormatError):
                        yield run
                        continue
                    yield run, self._inner_place(run.position)
                    if run.significant in _CONTAINERS:
                        raise _nested(self._walk.record(run, self._inner_place(run.position)))
            self._walk.empty_containers += not size
        except FormatError as damage:
            self._inner_broken = True
            # A container too short for its own data is reported as any damaged record is.
            if not container.damaged:
                yield damage

    def _outer_place(self, position: int) -> Place:
        return self._start._replace(offset=position)

    def _inner_place(self, position: int) -> Place:
        return self._container._replace(inner_offset=position)


def _nested(record: Record) -> FormatError:
    return FormatError(
        "compressed.stream",
        record.offset,
        f"{record} is itself inside a compressed record",
        expected="records that are not compressed",
        actual=record.name,
        excerpt=record.excerpt(),
        skipped=Gap("unreadable", record.place, None),
    )
