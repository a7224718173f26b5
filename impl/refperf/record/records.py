"""The bytes of each record that a recorder writes itself."""

from collections.abc import Iterator

from refperf import abi
from refperf.abi import HEADER, U32, U64, Misc, RecordType, Sample

_EVENT_UPDATE_NAME = 2


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 8)


def string(text: bytes) -> bytes:
    """Text in a record: it ends with a zero, and more zeros fill its last word."""
    return text + bytes(8 - len(text) % 8)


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
    fields = sample_type & (Sample.TID | Sample.TIME | Sample.CPU)
    identifier = U64.pack(event_id) if sample_type & Sample.IDENTIFIER else b""
    return bytes(8 * fields.bit_count()) + identifier


class Mapping:
    """A range of addresses and what lies behind it. `misc` holds its cpumode and flags."""

    offset = 0
    protection = 0
    flags = 0
    major = 0
    minor = 0
    inode = 0
    build_id = b""

    def __init__(self, path: bytes, start: int, end: int, misc: int) -> None:
        self.path = path
        self.start = start
        self.end = end
        self.misc = misc


class Encoder:
    """Makes records of the kernel's types, for what happened before the kernel was asked."""

    def __init__(self, first_sample_type: int) -> None:
        self._trailer = trailer(first_sample_type)

    def fork(self, pid: int, tid: int, parent: int) -> bytes:
        # FORK_EXEC: the child's maps are described in full, so do not copy the parent's.
        body = abi.FORK.pack(pid, parent, tid, parent, 0)
        return record(RecordType.FORK, body + self._trailer, Misc.FORK_EXEC)

    def comm(self, pid: int, tid: int, name: bytes) -> bytes:
        return record(RecordType.COMM, abi.COMM.pack(pid, tid) + string(name) + self._trailer)

    def namespaces(self, pid: int, tid: int, slots: bytes) -> bytes:
        body = abi.NAMESPACES.pack(pid, tid, len(abi.NAMESPACE_SLOTS)) + slots
        return record(RecordType.NAMESPACES, body + self._trailer)

    def mmap(self, pid: int, tid: int, m: Mapping) -> bytes:
        body = abi.MMAP.pack(pid, tid, m.start, m.end - m.start, m.offset)
        return record(RecordType.MMAP, body + string(m.path) + self._trailer, m.misc)

    def mmap2(self, pid: int, tid: int, m: Mapping) -> bytes:
        if m.build_id:
            misc = m.misc | Misc.MMAP_BUILD_ID
            file = abi.MMAP2_BUILD_ID.pack(len(m.build_id), m.build_id)
        else:
            misc = m.misc
            file = abi.MMAP2_INODE.pack(m.major, m.minor, m.inode, 0)
        length = m.end - m.start
        body = abi.MMAP2.pack(pid, tid, m.start, length, m.offset, file, m.protection, m.flags)
        return record(RecordType.MMAP2, body + string(m.path) + self._trailer, misc)


def lost_samples(count: int, sample_type: int, event_id: int) -> bytes:
    return record(RecordType.LOST_SAMPLES, U64.pack(count) + trailer(sample_type, event_id))


def id_index(entries: list[tuple[int, int, int, int]]) -> bytes:
    """For each id: the number of its ring buffer, its CPU and its thread."""
    most = (abi.RECORD_MAX - HEADER.size - U64.size) // abi.ID_INDEX_ENTRY.size
    packed = [abi.ID_INDEX_ENTRY.pack(*entry) for entry in entries]
    parts = (packed[first : first + most] for first in range(0, len(packed), most))
    return b"".join(record(RecordType.ID_INDEX, U64.pack(len(p)) + b"".join(p)) for p in parts)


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
    body = U64.pack(_EVENT_UPDATE_NAME) + U64.pack(event_id) + string(name.encode())
    return record(RecordType.EVENT_UPDATE, body)
