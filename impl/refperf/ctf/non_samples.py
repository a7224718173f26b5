"""The events that `--all` and `--namespaces` add."""

from collections.abc import Iterator

import numpy as np

from refperf.abi import NAMESPACE_SLOTS, Misc, RecordType
from refperf.bulk.arrays import Array, Pieces, everywhere, groups
from refperf.bulk.others import SLOT_COUNT_AT, SLOT_SIZE, SLOTS_AT, TEXT_AT
from refperf.ctf.metadata import HEX64, STRING, U32, U64, EventClass, Field
from refperf.ctf.streams import Column
from refperf.ctf.strings import encode_strings
from refperf.reader.framing import HEADER_SIZE
from refperf.reader.records import PROT_AT

_THREAD = Field("pid", U32), Field("tid", U32)
_TASK = (*(Field(name, U32) for name in ("pid", "ppid", "tid", "ptid")), Field("time", U64))
_MAP = (*_THREAD, Field("start", HEX64), Field("filename", STRING))

_CLASSES: dict[int, EventClass] = {
    RecordType.COMM: EventClass(b"perf_comm", (*_THREAD, Field("comm", STRING))),
    RecordType.EXIT: EventClass(b"perf_exit", _TASK),
    RecordType.FORK: EventClass(b"perf_fork", _TASK),
    RecordType.MMAP: EventClass(b"perf_mmap", _MAP),
    RecordType.MMAP2: EventClass(b"perf_mmap2", _MAP),
}
"""The integers of each are the first fields of its record, and are copied as they lie there."""


class NonSamples:
    def __init__(self, prefix: str, *, all: bool, namespaces: bool) -> None:
        self._prefix = prefix
        self.types: set[int] = {*_CLASSES} if all else set()
        self.classes = list(_CLASSES.values()) if all else []
        self._by_type = {type: index for index, type in enumerate(_CLASSES)}
        self._by_slots: dict[int, int] = {}
        if namespaces:
            self.types.add(RecordType.NAMESPACES)

    def encode(self, type: int, records: Pieces) -> Iterator[tuple[int, Array, list[Column]]]:
        """For sound records of one type: an index in `classes`, which have it, and their fields."""
        if type == RecordType.NAMESPACES:
            counts = everywhere(records.data, self._prefix + "Q")[records.starts + SLOT_COUNT_AT]
            for slots, rows in groups(counts):
                size = SLOTS_AT - HEADER_SIZE + SLOT_SIZE * slots
                yield self._namespaces_class(slots), rows, [_body(records.select(rows), size)]
            return
        codes = [field.type.code for field in _CLASSES[type].fields if field.type != STRING]
        columns: list[Column] = [_body(records, sum(np.dtype(code).itemsize for code in codes))]
        if type in TEXT_AT:
            at = self._paths_at(records) if type == RecordType.MMAP2 else TEXT_AT[type]
            texts = Pieces(records.data, records.starts + at, records.sizes - at)
            columns.append(encode_strings(texts))
        yield self._by_type[type], np.arange(len(records.sizes)), columns

    def _paths_at(self, records: Pieces) -> Array:
        """`layout_of`, in bulk: the first layout of MMAP2 has the path where `prot` is now."""
        data, starts, sizes = records
        first, second = (data.take(starts + PROT_AT + n, mode="clip") for n in (0, 1))
        is_path = ((first == ord("/")) | (first == ord("["))) & (second >= ord(" "))
        misc = everywhere(data, self._prefix + "H")[starts + 4]
        old = is_path & (misc & int(Misc.MMAP_BUILD_ID) == 0) & (sizes > PROT_AT + 1)
        return np.where(old, PROT_AT, TEXT_AT[RecordType.MMAP2])

    def _namespaces_class(self, slots: int) -> int:
        """Each slot has fields of its own, so a record with another number has another class."""
        if slots not in self._by_slots:
            newer = (f"slot{n}" for n in range(len(NAMESPACE_SLOTS), slots))
            names = [*NAMESPACE_SLOTS[:slots], *newer]
            links = (Field(f"{name}_{part}", U64) for name in names for part in ("dev", "ino"))
            fields = (*_THREAD, Field("nr_namespaces", U64), *links)
            self._by_slots[slots] = len(self.classes)
            self.classes.append(EventClass(b"perf_namespaces", fields))
        return self._by_slots[slots]


def _body(records: Pieces, size: int) -> Pieces:
    return Pieces(records.data, records.starts + HEADER_SIZE, np.full(len(records.sizes), size))
