"""The first pass: picking the records that become events, and finding their times."""

import mmap
from collections.abc import Container, Iterator
from typing import NoReturn, Protocol

import numpy as np

from refperf.abi import RecordType, SampleType
from refperf.bulk.arrays import Array, Pieces, everywhere, groups
from refperf.bulk.deferred import DeferredChains
from refperf.bulk.ids import EventIds
from refperf.bulk.samples import BadRow, decode_samples, require
from refperf.bulk.sorter import BATCH_BYTES, ENTRY, Batch
from refperf.reader import Block, Damage, Fields, Incomplete, Record, Recording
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


class NonSamples(Protocol):
    """Which other records are kept, and in what form."""

    @property
    def types(self) -> Container[int]: ...

    def encode(self, stored: Record, record: Fields, /) -> tuple[int, bytes]: ...


class Intake:
    """Makes batches for the sorter.

    A sample stays as it is, and its `kind` is the index of its event. Any other record is encoded
    here, and its `kind` is the complement (~) of the number that `NonSamples.encode` gives.

    With `up_to_damage`, all before a damaged record is given, and `damage` is set and not raised.
    """

    def __init__(
        self,
        recording: Recording,
        non_samples: NonSamples,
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
        self._ids = EventIds([])
        self._time_offsets = np.zeros(0, np.int64)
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

    def _batch(self, blocks: list[Block]) -> Batch:
        entries, data = self._gather(blocks)
        while True:
            try:
                return self._kept(Batch(entries.copy(), data))
            except Damage as error:
                if not self._up_to_damage:
                    raise
                self.damage, entries = error, entries[: self._damaged_row]

    def _kept(self, records: Batch) -> Batch:
        entries = records.entries
        entries["size"] = everywhere(records.data, self._prefix + "H")[entries["start"] + 6]
        types = everywhere(records.data, self._prefix + "I")[entries["start"]]
        kept = types == RecordType.SAMPLE
        samples = np.flatnonzero(kept)
        if len(samples):
            try:
                pieces = Pieces(records.data, entries["start"][samples], entries["size"][samples])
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

        encoded = bytearray()
        for row in np.flatnonzero(~np.isin(types, _NOTHING_TO_CHECK)).tolist():
            record, self._damaged_row = self.record(records, row), row
            fields = self._recording.decoder.decode(record)
            if record.type == RecordType.CALLCHAIN_DEFERRED:
                self._deferred.add(fields)
            elif record.type in self._non_samples.types:
                index, payload = self._non_samples.encode(record, fields)
                time = fields.get("sample_id", {}).get("time", 0)
                start = len(records.data) + len(encoded)
                entries[row] = (time, 0, start, len(payload), ~index, 0, 0)
                encoded += payload
                kept[row] = True
                self.non_sample_count += 1
                self.non_sample_bytes += len(record.data)
        entries["time"][entries["time"] == np.uint64(NO_TIME)] = 0
        data = (
            np.append(records.data, np.frombuffer(encoded, np.uint8)) if encoded else records.data
        )
        return Batch(entries.compress(kept), data)

    def _gather(self, blocks: list[Block]) -> Batch:
        """Copy the blocks into one buffer, noting where each record came from."""
        entries = np.zeros(sum(len(block.starts) for block in blocks), ENTRY)
        data = bytearray()
        done = 0
        for block in blocks:
            first, compressed = block.starts[0], block.container is not None
            starts = np.array(block.starts)
            part = entries[done : done + len(starts)]
            part["start"] = starts + (len(data) - first)
            part["offset"] = block.container if compressed else starts
            part["place"] = self._places.setdefault((block.file, compressed), len(self._places))
            # This leaves out an AUX trace, which follows its record and may be huge.
            end = block.starts[-1] + len(block.record(block.starts[-1]).data)
            data += memoryview(block.data)[first:end]
            done += len(starts)
            if not compressed:
                self.position += block.end - first
            if isinstance(block.data, mmap.mmap):
                _release(block.data, first, block.end)
        return Batch(entries, np.frombuffer(data, np.uint8))

    def record(self, batch: Batch, row: int) -> Record:
        _, _, start, size, _, place, offset = batch.entries[row].item()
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
        if self._ids.event_count != len(decoder.events):
            self._ids = EventIds(decoder.events)
        require(samples.sizes >= decoder.sample_id_offset + 8)
        words = everywhere(samples.data, self._prefix + "Q")
        ids = words[samples.starts + decoder.sample_id_offset]
        events = self._ids.find(ids)
        require((events >= 0) | (ids == 0))
        return np.maximum(events, 0)

    def _times_of(self, samples: Pieces, events: Array) -> Array:
        if len(self._time_offsets) != len(self._recording.events):
            types = [event.attr["sample_type"] for event in self._recording.events]
            self._time_offsets = np.array([_time_offset(type) for type in types])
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
