"""One pass over a recording, for what `show` was asked: counts, some types, or one place."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from perfconform.files.show.tracepoints import Tracepoints
from perfconform.perfdata import Attribute, Feature, FormatError, Header, Place, Record, Recording
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.framing import payload_size
from perfconform.perfdata.store import File, Store
from perfconform.perfdata.walk import Batch

MOST_DAMAGE = 20
_BYTES_AROUND = 32


@dataclass(frozen=True)
class Bytes:
    """Bytes with no layout of their own: a payload, a list of ids, or what could not be read."""

    what: str
    place: Place
    data: bytes


@dataclass(frozen=True)
class Inside:
    """A record that ends in the compressed record at the place that was asked for."""

    record: Record


Part = Header | Attribute | Feature | Record | Inside | Bytes


class Reading:
    """Raises `FormatError` if there is no header. Other damage gathers in `damage`."""

    def __init__(self, file: File, max_decompressed: int | None, *, single_pass: bool) -> None:
        self.damage: list[FormatError] = []
        self.store = Store(
            file, self._on_damage, single_pass=single_pass, max_decompressed=max_decompressed
        )
        self.recording = Recording(self.store, lambda _: None, max_decompressed)
        self.walk = self.store.walk(self._on_damage, max_decompressed)
        self.order = self.store.header.byte_order
        self.tracepoints = Tracepoints(self.walk.features, self.order)
        self._indexes: dict[int, int] = {}

    def close(self) -> None:
        self.store.close()

    def index_of(self, attribute: Attribute) -> int:
        attributes = self.walk.events.attributes
        for index in range(len(self._indexes), len(attributes)):
            self._indexes[id(attributes[index])] = index
        return self._indexes[id(attribute)]

    def count(self, counts: Counter[int]) -> None:
        for batch in self.store.batches(self.walk):
            counts.update(Columns(batch).counts)

    def records(self, types: Collection[int] | None, start: Place | None) -> Iterator[Record]:
        """Those of these types, or of any, from a place on."""
        for batch in self.store.batches(self.walk):
            for record in batch if types is None else batch.select(Columns(batch).rows(*types)):
                if start is None or _rank(record.place) >= _rank(start):
                    yield record

    def parts_at(self, at: Place) -> Iterator[Part]:
        """All that lies at a place. Without a file's name, it is a place in each of a directory."""
        found = False
        for part in self._parts_at(at):
            found |= not isinstance(part, Record) or part.place.file == at.file
            yield part
        if not found and at.inner_offset is None:
            yield from self._bytes_at(at)

    def _parts_at(self, at: Place) -> Iterator[Part]:
        in_main_file = at.file is None and at.inner_offset is None
        if in_main_file and at.offset < self.store.header.size:
            yield self.store.header
        if in_main_file and self.store.sections:
            for attribute in self.walk.events.attributes:
                if 0 <= at.offset - attribute.offset < len(attribute.raw):
                    yield attribute
            for feature in self.walk.features.values():
                if 0 <= at.offset - feature.offset < max(feature.size, 1):
                    yield feature
        for batch in self.store.batches(self.walk):
            first = batch.place(0)
            if first.offset > at.offset and self.store.mode != "directory":
                break
            if at.file in (None, first.file):
                yield from self._in_batch(batch, at)

    def _in_batch(self, batch: Batch, at: Place) -> Iterator[Part]:
        ends = [*batch.run_starts[1:], len(batch.data)]
        for start, end, place in zip(batch.run_starts, ends, batch.run_places, strict=True):
            compressed = place.inner_offset is not None
            if compressed and place.offset != at.offset:
                continue
            first, last = np.searchsorted(batch.starts, [start, end]).tolist()
            if compressed and at.inner_offset is None:
                yield from map(Inside, batch.select(np.arange(first, last)))
            elif compressed == (at.inner_offset is not None) and at.base >= place.base:
                position = min(start + at.base - place.base, end - 1)
                row = int(np.searchsorted(batch.starts, position, "right")) - 1
                if row >= first:
                    yield from self._in_record(batch[row], at)

    def _in_record(self, record: Record, at: Place) -> Iterator[Part]:
        past_end = at.base - record.place.base - record.size
        if past_end < payload_size(record.raw, self.order):
            yield record
            if past_end >= 0 and at.inner_offset is None:
                start = record.place.advanced(record.size)
                yield from self._around("its payload", at._replace(file=start.file), start.offset)

    def _bytes_at(self, at: Place) -> Iterator[Bytes]:
        sections, header = self.store.sections, self.store.header
        if at.file or not sections or header.data.offset <= at.offset < header.data.end:
            yield from self._around("no record that can be read", at, at.offset)
            return
        around = (e for e in sections.extents if e.section.offset <= at.offset < e.section.end)
        if extent := next(around, None):
            yield from self._around(str(extent), at, extent.section.offset)
        else:
            yield from self._around("no section", at, at.offset)

    def _around(self, what: str, at: Place, floor: int) -> Iterator[Bytes]:
        rows_before = min(at.offset - floor, _BYTES_AROUND) // 8
        start = at._replace(offset=at.offset - (at.offset - floor) % 8 - 8 * rows_before)
        data = self.store.read(start, 2 * _BYTES_AROUND)
        if start.offset + len(data) > at.offset:
            yield Bytes(what, start, data)

    def _on_damage(self, damage: FormatError) -> None:
        if len(self.damage) < MOST_DAMAGE:
            self.damage.append(damage)


def _rank(place: Place) -> tuple[int, int, int]:
    """The order in which places are read."""
    file = int(place.file.partition(".")[2]) if place.file else -1
    return file, place.offset, -1 if place.inner_offset is None else place.inner_offset
