"""The bytes of each record that a recorder writes itself."""

import os
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import pairwise
from struct import Struct

from refperf import abi
from refperf.abi import HEADER, U32, U64, Misc, RecordType, SampleType


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 8)


def string(text: bytes) -> bytes:
    """Text in a record: it ends with a zero, and more zeros fill its last word."""
    return text + bytes(8 - len(text) % 8)


def counted(items: list[bytes]) -> bytes:
    """A list in a feature section: how many items there are, then each of them."""
    return U32.pack(len(items)) + b"".join(items)


def record(kind: int, body: bytes = b"", misc: int = 0) -> bytes:
    return HEADER.pack(kind, misc, HEADER.size + len(body)) + body


def boundaries(records: bytes) -> Iterator[int]:
    """The offset at which each whole record ends."""
    end = 0
    while end + HEADER.size <= len(records):
        end += HEADER.unpack_from(records, end)[2]
        if end <= len(records):
            yield end


def trailer(sample_type: int, event_id: int = 0) -> bytes:
    """The sample-id fields that end each of the kernel's record types but SAMPLE.

    A synthesized record has zeros there: time 0 puts it before all that the kernel wrote, and
    id 0 tells a reader to take the layout from the first event.
    """
    fields = sample_type & (SampleType.TID | SampleType.TIME | SampleType.CPU)
    identifier = U64.pack(event_id) if sample_type & SampleType.IDENTIFIER else b""
    return bytes(8 * fields.bit_count()) + identifier


class Source:
    """What lies behind a map. Every process that maps a library has the same, at its own address.

    `misc` holds the cpumode and the flags of the record's header.
    """

    offset = 0
    protection = 0
    flags = 0
    major = 0
    minor = 0
    inode = 0
    generation = 0  # /proc does not show it.

    def __init__(self, path: bytes, misc: int) -> None:
        self.path = path
        self.misc = misc

    def with_misc(self, flag: int) -> "Source":
        copy = Source(self.path, self.misc)
        vars(copy).update(vars(self), misc=self.misc | flag)
        return copy


class Mapping:
    build_id = b""

    def __init__(self, start: int, end: int, source: Source) -> None:
        self.start = start
        self.end = end
        self.source = source


class Encoder:
    """Makes records of the kernel's types, for what happened before the kernel was asked."""

    def __init__(self, first_sample_type: int) -> None:
        self._trailer = trailer(first_sample_type)
        slots_size = len(abi.NAMESPACE_SLOTS) * abi.NAMESPACE_SLOT.size
        # FORK_EXEC: the child's maps are described in full, so do not copy the parent's.
        self._fork = self._packer(RecordType.FORK, abi.FORK, misc=Misc.FORK_EXEC)
        self._namespaces = self._packer(RecordType.NAMESPACES, abi.NAMESPACES, slots_size)
        self._short_comm = self._packer(RecordType.COMM, abi.COMM, 8)
        self._long_comm = self._packer(RecordType.COMM, abi.COMM, 16)

    def fork(self, pid: int, tid: int, parent: int) -> bytes:
        return self._fork(pid, parent, tid, parent, 0, b"")

    def comm(self, pid: int, tid: int, name: bytes) -> bytes:
        return (self._short_comm if len(name) < 8 else self._long_comm)(pid, tid, name)

    def namespaces(self, pid: int, tid: int, slots: bytes) -> bytes:
        return self._namespaces(pid, tid, len(abi.NAMESPACE_SLOTS), slots)

    def mmap(self, pid: int, tid: int, m: Mapping) -> bytes:
        body = abi.MAP_RANGE.pack(pid, tid, m.start, m.end - m.start)
        body += abi.MMAP.pack(m.source.offset) + string(m.source.path)
        return record(RecordType.MMAP, body + self._trailer, m.source.misc)

    def mmap2(self, pid: int, tid: int, m: Mapping) -> bytes:
        header, rest = _mmap2_parts(m.source, m.build_id, self._trailer)
        return header + abi.MAP_RANGE.pack(pid, tid, m.start, m.end - m.start) + rest

    def cgroup(self, number: int, path: bytes) -> bytes:
        return record(RecordType.CGROUP, U64.pack(number) + string(path) + self._trailer)

    def bpf_symbol(self, address: int, length: int, name: bytes) -> bytes:
        body = abi.KSYMBOL.pack(address, length, abi.KSYMBOL_TYPE_BPF, 0) + string(name)
        return record(RecordType.KSYMBOL, body + self._trailer)

    def bpf_load(self, number: int, tag: bytes) -> bytes:
        body = abi.BPF_EVENT.pack(abi.BPF_EVENT_PROG_LOAD, 0, number, tag)
        return record(RecordType.BPF_EVENT, body + self._trailer)

    def _packer(
        self, kind: int, body: Struct, rest: int = 0, misc: int = 0
    ) -> Callable[..., bytes]:
        """One call that packs a whole record from the fields of `body` and `rest` more bytes."""
        layout = Struct(f"{HEADER.format}{body.format[1:]}{rest}s{len(self._trailer)}x")
        return partial(layout.pack, kind, misc, layout.size)


@cache
def _mmap2_parts(source: Source, build_id: bytes, sample_id: bytes) -> tuple[bytes, bytes]:
    """What comes before the range, and what comes after it."""
    misc = source.misc
    if build_id:
        misc |= Misc.MMAP_BUILD_ID
        file = abi.MMAP2_BUILD_ID.pack(len(build_id), build_id)
    else:
        file = abi.MMAP2_INODE.pack(source.major, source.minor, source.inode, source.generation)
    rest = abi.MMAP2.pack(source.offset, file, source.protection, source.flags)
    rest += string(source.path) + sample_id
    return HEADER.pack(RecordType.MMAP2, misc, HEADER.size + abi.MAP_RANGE.size + len(rest)), rest


def lost_samples(count: int, sample_type: int, event_id: int) -> bytes:
    return record(RecordType.LOST_SAMPLES, U64.pack(count) + trailer(sample_type, event_id))


def id_index(entries: list[tuple[int, int, int, int]]) -> bytes:
    """For each id: the number of its ring buffer, its CPU and its thread."""
    most = (abi.RECORD_MAX - HEADER.size - U64.size) // abi.ID_INDEX_ENTRY.size
    packed = [abi.ID_INDEX_ENTRY.pack(*entry) for entry in entries]
    parts = (packed[first : first + most] for first in range(0, len(packed), most))
    return b"".join(record(RecordType.ID_INDEX, U64.pack(len(p)) + b"".join(p)) for p in parts)


def thread_map(tids: list[int]) -> bytes:
    """Nothing if they do not fit in one record: a reader would take a part for the whole."""
    if HEADER.size + U64.size + len(tids) * abi.THREAD_MAP_ENTRY.size > abi.RECORD_MAX:
        return b""
    entries = b"".join(map(abi.THREAD_MAP_ENTRY.pack, tids))
    return record(RecordType.THREAD_MAP, U64.pack(len(tids)) + entries)


def cpu_map(cpus: list[int]) -> bytes:
    body = Struct(f"=HH{len(cpus)}H").pack(abi.CPU_MAP_LIST, len(cpus), *cpus)
    return record(RecordType.CPU_MAP, padded(body))


FINISHED_ROUND = record(RecordType.FINISHED_ROUND)

# A pipe cannot seek, so there the parts of the file's header travel as records.


def header_attr(attr: bytes, ids: bytes) -> bytes:
    return record(RecordType.HEADER_ATTR, attr + ids)


def header_feature(feature: int, content: bytes) -> bytes:
    return record(RecordType.HEADER_FEATURE, U64.pack(feature) + padded(content))


def header_tracing_data(content: bytes) -> bytes:
    """The content follows the record, and is not counted in the record's size."""
    payload = padded(content)
    return record(RecordType.HEADER_TRACING_DATA, padded(U32.pack(len(payload)))) + payload


def event_name(event_id: int, name: str) -> bytes:
    body = U64.pack(abi.EVENT_UPDATE_NAME) + U64.pack(event_id) + string(os.fsencode(name))
    return record(RecordType.EVENT_UPDATE, body)


def processes(data: bytes, sample_type: int) -> Iterator[int]:
    """The process of each SAMPLE and FORK record."""
    before_pid = (sample_type & (SampleType.IDENTIFIER | SampleType.IP)).bit_count()
    places = {RecordType.SAMPLE: HEADER.size + 8 * before_pid, RecordType.FORK: HEADER.size}
    for start, _ in pairwise([0, *boundaries(data)]):
        if place := places.get(HEADER.unpack_from(data, start)[0]):
            yield U32.unpack_from(data, start + place)[0]
