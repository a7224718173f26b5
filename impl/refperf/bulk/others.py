"""Checking many kernel records that are not samples at once, and finding their times."""

import numpy as np

from refperf.abi import BUILD_ID_MAX, Misc, RecordType, SampleType
from refperf.bulk.arrays import Array, Pieces, among, everywhere
from refperf.bulk.ids import EventIds
from refperf.reader.decoder import Decoder
from refperf.reader.framing import HEADER_SIZE
from refperf.reader.layout import PREFIX
from refperf.reader.samples import sample_id_bits

TEXT_AT: dict[int, int] = {RecordType.COMM: 16, RecordType.MMAP: 40, RecordType.MMAP2: 72}
"""Where the name or path starts in each record that ends with one."""
SLOT_COUNT_AT, SLOTS_AT, SLOT_SIZE = 16, 24, 16
_TASK_SIZE = 32
_BUILD_ID_SIZE_AT = 40


class Others:
    """For the events that a decoder has when this is made."""

    def __init__(self, decoder: Decoder, ids: EventIds) -> None:
        self._decoder, self._ids = decoder, ids
        self._prefix = PREFIX[decoder.order]
        trailers = [sample_id_bits(event.attr)[::-1] for event in decoder.events] or [[]]
        self._trailer_sizes = np.array([8 * len(bits) for bits in trailers])
        self._times_from_end = np.array(
            [8 + 8 * b.index(SampleType.TIME) if SampleType.TIME in b else 0 for b in trailers]
        )

    def plainly_sound(self, records: Pieces, types: Array) -> Array:
        """Which records describe a task, and need no closer look. `Decoder` judges the rest."""
        sizes = records.sizes - self._trailer_sizes[self._events_of(records)]
        sound: Array = (sizes >= _TASK_SIZE) & (among(types, (RecordType.FORK, RecordType.EXIT)))
        padded = self._at(records, sizes - 1, "B") == 0
        for type, at in TEXT_AT.items():
            sound |= (types == int(type)) & (sizes > at) & padded
        with_build_id = np.flatnonzero(self._at(records, 4, "H") & int(Misc.MMAP_BUILD_ID))
        too_long = self._at(records.select(with_build_id), _BUILD_ID_SIZE_AT, "B") > BUILD_ID_MAX
        sound[with_build_id[too_long]] = False
        rows = np.flatnonzero((types == int(RecordType.NAMESPACES)) & (sizes >= SLOTS_AT))
        room = ((sizes[rows] - SLOTS_AT) // SLOT_SIZE).astype(np.uint64)
        sound[rows] = self._at(records.select(rows), SLOT_COUNT_AT, "Q") <= room
        sound &= records.sizes >= HEADER_SIZE + (self._decoder.trailer_id_offset or 0)
        return sound

    def times(self, records: Pieces) -> Array:
        """Of sound records: 0 for one that has none."""
        back = self._times_from_end[self._events_of(records)]
        return np.where(back > 0, self._at(records, records.sizes - back, "Q"), np.uint64(0))

    def _events_of(self, records: Pieces) -> Array:
        """`Decoder.event_of`, in bulk."""
        back = self._decoder.trailer_id_offset
        if back is None or len(self._decoder.events) == 1:
            return np.zeros(len(records.sizes), np.int64)
        return self._ids.find(self._at(records, records.sizes - back, "Q")).clip(min=0)

    def _at(self, records: Pieces, offsets: Array | int, code: str) -> Array:
        """Any value at all, where it would not be inside the record."""
        values = everywhere(records.data, self._prefix + code)
        found: Array = values[(records.starts + offsets).clip(0, len(values) - 1)]
        return found
