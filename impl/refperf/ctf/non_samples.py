"""The events that `--all` and `--namespaces` add."""

import struct
from collections.abc import Iterable

from refperf.abi import NAMESPACE_SLOTS, RecordType
from refperf.ctf.metadata import HEX64, STRING, U32, U64, EventClass, Field
from refperf.ctf.text import encode_string
from refperf.reader import Fields, Record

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


class NonSamples:
    def __init__(self, prefix: str, *, all: bool, namespaces: bool) -> None:
        self._prefix = prefix
        self.types = {*_CLASSES} if all else set()
        self.classes = list(_CLASSES.values()) if all else []
        self._by_type = {type: index for index, type in enumerate(_CLASSES)}
        self._by_slots: dict[int, int] = {}
        if namespaces:
            self.types.add(RecordType.NAMESPACES)

    def encode(self, stored: Record, record: Fields) -> tuple[int, bytes]:
        """The index of a record's class in `classes`, and its payload."""
        type = stored.type
        values: Iterable[int | bytes]
        if type == RecordType.NAMESPACES:
            slots = record["link_info"]
            index = self._namespaces_class(len(slots))
            numbers = (number for slot in slots for number in (slot["dev"], slot["ino"]))
            values = record["pid"], record["tid"], len(slots), *numbers
        else:
            index = self._by_type[type]
            values = (
                record["addr" if f.name == "start" else f.name] for f in _CLASSES[type].fields
            )
        return index, b"".join(
            encode_string(value)
            if isinstance(value, bytes)
            else struct.pack(self._prefix + field.type.code, value)
            for field, value in zip(self.classes[index].fields, values, strict=True)
        )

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
