"""The first pass: picking the records that become events, and finding their times."""

import mmap
from collections.abc import Collection, Iterator
from typing import NoReturn

import numpy as np

from refperf.abi import RecordType, SampleType
from refperf.bulk.arrays import Array, Pieces, among, everywhere, groups
from refperf.bulk.batch import BATCH_BYTES, ENTRY, Batch
from refperf.bulk.deferred import DeferredChains
from refperf.bulk.ids import EventIds
from refperf.bulk.others import Others
from refperf.bulk.samples import BadRow, decode_samples, require
from refperf.reader import Block, Damage, Incomplete, Record, Recording
from refperf.reader.framing import HEADER_SIZE
from refperf.reader.layout import PREFIX
from refperf.reader.samples import SAMPLE_HEAD

NO_TIME = 2**64 - 1
MAX_BLOCKS = 1024

_NOTHING_TO_CHECK = [
    RecordType.SAMPLE,
    RecordType.SWITCH,
    RecordType.SWITCH_CPU_WIDE,
    RecordType.FINISHED_ROUND,
]


class Intake:
    """Makes batches for the sorter.

    It keeps the samples, whose `kind` is the index of their event, and the records of the types in
    `non_samples`, whose `kind` is the complement (~) of their type.

    With `up_to_damage`, all before a damaged record is given, and `damage` is set and not raised.
    """

    def __init__(
        self,
        recording: Recording,
        non_samples: Collection[int],
        deferred: DeferredChains,
        up_to_damage: bool = False,
    ) -> None:
        self.damage: Damage | None = None
        self.incomplete: Incomplete | None = None
        self.non_sample_count = 0
        self.non_sample_bytes = 0
        self.position = 0
        """How many bytes of the recording's files have been read."""
        self._recording = recording
        self._up_to_damage = up_to_damage
        self._damaged_row = 0
        self._prefix = PREFIX[recording.order]
        self._non_samples = non_samples
        self._deferred = deferred
        self._learn_events()
        self._places: dict[tuple[str, bool], int] = {}

    def batches(self) -> Iterator[Batch]:
        blocks: list[Block] = []
        size = 0
        try:
            for block in self._recording.blocks():
                blocks.append(block)
                size += block.end - block.starts[0]
                if size >= BATCH_BYTES or len(blocks) >= MAX_BLOCKS:
                    yield self._batch(blocks)
                    blocks, size = [], 0
                    if self.damage:
                        return
        except Incomplete as error:
            self.incomplete = error
        except Damage as error:
            if not self._up_to_damage:
                raise
            self.damage = error
        if blocks:
            yield self._batch(blocks)

    def reject(self, batch: Batch, row: int, cause: str) -> NoReturn:
        """Raise the damage of one of a batch's samples."""
        record, self._damaged_row = self.record(batch, row), row
        if not cause:
            self._recording.decoder.decode(record)
        raise record.damage(cause or "its fields do not fit in it") from None

    def _learn_events(self) -> None:
        events = self._recording.events
        self._ids = EventIds(events)
        self._others = Others(self._recording.decoder, self._ids)
        self._time_offsets = np.array([_time_offset(event.attr["sample_type"]) for event in events])

    def _batch(self, blocks: list[Block]) -> Batch:
        if self._ids.event_count != len(self._recording.events):  # a pipe declares them as it goes
            self._learn_events()
        records = self._gather(blocks)
        while True:
            try:
                return self._kept(records)
            except Damage as error:
                if not self._up_to_damage:
                    raise
                self.damage = error
                records = records._replace(entries=records.entries[: self._damaged_row])

    def _kept(self, records: Batch) -> Batch:
        entries = records.entries
        starts = entries["start"].copy()
        headers = everywhere(records.data, "V8")[starts]
        types = headers.view(self._prefix + "I")[::2].astype(np.uint32)
        entries["size"] = sizes = headers.view(self._prefix + "H")[3::4].astype(np.int64)
        whole = Pieces(records.data, starts, sizes)
        kept = types == int(RecordType.SAMPLE)
        samples = np.flatnonzero(kept)
        if len(samples):
            try:
                pieces = whole.select(samples)
                entries["kind"][samples] = events = self._events_of(pieces)
                entries["time"][samples] = self._times_of(pieces, events)
            except BadRow as bad:
                self.reject(records, samples[bad.row], bad.cause)
            for kind, rows in groups(events) if self._up_to_damage else ():
                try:
                    attr = self._recording.events[kind].sample_attr
                    decode_samples(pieces.select(rows), attr, self._prefix)
                except BadRow as bad:
                    self.reject(records, samples[rows[bad.row]], bad.cause)

        if len(samples) < len(types):
            kept[self._take_others(records, whole, types)] = True
        entries["time"][entries["time"] == np.uint64(NO_TIME)] = 0
        return records if kept.all() else records._replace(entries=entries.compress(kept))

    def _take_others(self, records: Batch, whole: Pieces, types: Array) -> Array:
        """Check the records that are not samples, and fill in the entries of those to keep."""
        entries = records.entries
        rows = np.flatnonzero(~among(types, _NOTHING_TO_CHECK))
        pieces = whole.select(rows)
        for row in rows[~self._others.plainly_sound(pieces, types[rows])].tolist():
            record, self._damaged_row = self.record(records, row), row
            fields = self._recording.decoder.decode(record)
            if record.type == RecordType.CALLCHAIN_DEFERRED:
                self._deferred.add(fields)
        wanted = among(types[rows], self._non_samples)
        rows, pieces = rows[wanted], pieces.select(wanted)
        entries["time"][rows] = self._others.times(pieces)
        entries["kind"][rows] = ~types[rows].astype(np.int32)
        self.non_sample_count += len(rows)
        self.non_sample_bytes += int(pieces.sizes.sum())
        return rows

    def _gather(self, blocks: list[Block]) -> Batch:
        """Note where each record came from. Blocks that are not of one mapped file are copied."""
        entries = np.zeros(sum(len(block.starts) for block in blocks), ENTRY)
        source = blocks[0].data
        shared = all(block.data is source for block in blocks)
        mapping = source if shared and isinstance(source, mmap.mmap) else None
        copy = bytearray()
        done = 0
        for block in blocks:
            first, compressed = block.starts[0], block.container is not None
            starts = np.asarray(block.starts)
            part = entries[done : done + len(starts)]
            part["start"] = starts if mapping else starts + (len(copy) - first)
            part["offset"] = block.container if compressed else starts
            part["place"] = self._places.setdefault((block.file, compressed), len(self._places))
            done += len(starts)
            if not compressed:
                self.position += block.end - first
            if not mapping:
                # This leaves out an AUX trace, which follows its record and may be huge.
                end = block.starts[-1] + len(block.record(block.starts[-1]).data)
                copy += memoryview(block.data)[first:end]
                if isinstance(block.data, mmap.mmap):
                    _release(block.data, first, block.end)
        return Batch(entries, np.frombuffer(mapping or copy, np.uint8), mapping)

    def record(self, batch: Batch, row: int) -> Record:
        _, _, start, offset, size, _, _, place = batch.entries[row].item()
        file, compressed = list(self._places)[place]
        data = batch.data[start : start + size].tobytes()
        record = Block(data, self._recording.order, [0], size).record(0)
        return Record(record.type, record.misc, data, offset, file, compressed)

    def _events_of(self, samples: Pieces) -> Array:
        """`Decoder.event_of`, in bulk."""
        decoder = self._recording.decoder
        if not decoder.events:
            raise BadRow(0)
        if len(decoder.events) == 1 or decoder.sample_id_offset is None or not decoder.by_id:
            return np.zeros(len(samples.sizes), np.int64)
        require(samples.sizes >= decoder.sample_id_offset + 8)
        words = everywhere(samples.data, self._prefix + "Q")
        ids = words[samples.starts + decoder.sample_id_offset]
        events = self._ids.find(ids)
        require((events >= 0) | (ids == 0))
        return np.maximum(events, 0)

    def _times_of(self, samples: Pieces, events: Array) -> Array:
        offsets = self._time_offsets[events]
        require(samples.sizes >= offsets + 8)
        words = everywhere(samples.data, self._prefix + "Q")[samples.starts + offsets]
        return np.where(offsets > 0, words, 0)


def _time_offset(sample_type: int) -> int:
    """0 if the samples have no time."""
    head = [bit for bit in SAMPLE_HEAD if sample_type & int(bit)]
    return HEADER_SIZE + 8 * head.index(SampleType.TIME) if SampleType.TIME in head else 0


def _release(mapping: mmap.mmap, start: int, end: int) -> None:
    """Keep the pages that have been read from counting as this process's memory."""
    first, stop = (at - at % mmap.PAGESIZE for at in (start, end))
    if stop > first:
        mapping.madvise(mmap.MADV_DONTNEED, first, stop - first)
