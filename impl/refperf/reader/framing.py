"""Finding where each record starts: in a data section, a pipe, or a zstd stream inside either."""

import struct
from array import array
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import zstandard

from refperf.abi import FIRST_USER_TYPE, RecordType
from refperf.reader.damage import Damage, Incomplete, Malformed
from refperf.reader.layout import PREFIX, Buffer, ByteOrder, Cursor, parse
from refperf.reader.records import LAYOUTS, type_name
from refperf.reader.text import is_text, pipe_header_at, text_end

HEADER_SIZE = 8
HEADERS = {order: struct.Struct(prefix + "IHH") for order, prefix in PREFIX.items()}

BLOCK_BYTES = 4 << 20
# zstd can make 128 KiB of 4 bytes, so it is fed in sips to bound what one call returns.
_SIP_BYTES = 512
_STEPPED_BYTES = 16 << 10
_BULK_BYTES = 256 << 10
"""Data of this size is framed with numpy, between stretches of `_STEPPED_BYTES`."""
_LARGE_RECORD = 2048
"""Records of this size are stepped over sooner than numpy has looked at all their words."""

_FINISHED_ROUND = int(RecordType.FINISHED_ROUND)
_COMPRESSED = RecordType.COMPRESSED, RecordType.COMPRESSED2
_WITH_PAYLOAD = RecordType.AUXTRACE, RecordType.HEADER_TRACING_DATA
_KNOWN_TYPES = frozenset(RecordType)


class Record(NamedTuple):
    type: int
    misc: int
    data: bytes
    """The `header.size` bytes of the record, header included."""
    offset: int = 0
    """Where it starts in its file, or where the compressed record that completes it does."""
    file: str = ""
    """In directory mode, the name of that file."""
    compressed: bool = False
    payload: memoryview = memoryview(b"")
    """What follows AUXTRACE or HEADER_TRACING_DATA outside `header.size`."""

    def damage(self, cause: object) -> Damage:
        inside = "compressed " if self.compressed else ""
        return Damage(self.offset, f"{inside}{type_name(self.type)} record: {cause}", self.file)


@dataclass(frozen=True)
class Block:
    """Consecutive records in one buffer, for bulk decoding.

    Any record but the kernel's and FINISHED_ROUND is alone in its block.
    """

    data: Buffer
    order: ByteOrder
    starts: Sequence[int]
    end: int
    file: str = ""
    container: int | None = None
    """The offset of the compressed record that the data came from."""

    def record(self, start: int) -> Record:
        type, misc, size = HEADERS[self.order].unpack_from(self.data, start)
        offset = start if self.container is None else self.container
        data = self.data[start : start + size]
        record = Record(type, misc, data, offset, self.file, self.container is not None)
        if type in _WITH_PAYLOAD:
            return record._replace(payload=memoryview(self.data)[start + size : self.end])
        return record


@dataclass(frozen=True)
class Region:
    """The bytes of one file that hold records."""

    data: Buffer
    order: ByteOrder
    start: int
    end: int
    file: str = ""
    open_ended: bool = False
    """No header vouches for `end`, so a record cut short there means an unfinished recording."""
    features_may_follow: bool = False
    """The recorder may have been killed after it began its feature table, which is no record."""
    is_pipe: bool = False
    """Other programs may have written messages between its records."""

    def blocks(self) -> Iterator[Block]:
        """Every record, in order. Those inside a compressed record follow it."""
        stream = _ZstdStream(self.order)
        at, first_text = self.start, None
        while True:
            if (after := self._record_after_text(at)) is not None:
                at, first_text = after, first_text or at
            if not (block := _next_block(self.data, self.order, at, self.end, self.file, None)):
                break
            yield block
            if len(block.starts) == 1 and (record := block.record(at)).type in _COMPRESSED:
                yield from stream.feed(record)
            at = block.end
        if at < self.end and not (first_text and is_text(self.data, at, self.end)):
            raise self._stopped(at)
        if stream.pending:
            cause = f"the compressed data ends {len(stream.pending)} bytes into a record"
            raise (Incomplete if self.open_ended else Damage)(at, cause, self.file)
        if first_text:
            raise Incomplete(first_text, "text among the records is passed over", self.file)

    def _record_after_text(self, at: int) -> int | None:
        """None unless there is text at `at`, and then a record of a known type."""
        if not self.is_pipe or self._starts_record(at):
            return None
        end = text_end(self.data, at, self.end)
        # In little-endian order, many a type starts with a byte that could be the text's last.
        return next((n for n in (end, end - 1) if n > at and self._starts_record(n)), None)

    def _starts_record(self, at: int) -> bool:
        if self.end - at < HEADER_SIZE:
            return False
        type, _, size = HEADERS[self.order].unpack_from(self.data, at)
        return type in _KNOWN_TYPES and size >= HEADER_SIZE

    def _stopped(self, at: int) -> Damage:
        """Why no whole record starts at `at`."""
        left = self.end - at
        if is_text(self.data, at, self.end):
            return Incomplete(at, f"{left} bytes of text follow the last record", self.file)
        if (second := pipe_header_at(self.data, at)) is not None:
            return Damage(second, "a second recording starts here", self.file)
        unfinished = self.open_ended
        if left < HEADER_SIZE:
            cause = f"the data ends {left} bytes into a record's header"
        elif is_text(self.data, at, at + HEADER_SIZE):
            cause, unfinished = "there is text in place of a record's header", False
        else:
            type, misc, size = HEADERS[self.order].unpack_from(self.data, at)
            if size < HEADER_SIZE:
                cause = _too_small(type, size)
                unfinished = self.features_may_follow and not misc and not size
            else:
                what = f"of {size} bytes" if size > left else "with its payload"
                cause = f"this {type_name(type)} record {what} runs past the end of the data"
        if unfinished:
            return Incomplete(at, f"the recording is unfinished: {cause}", self.file)
        return Damage(at, cause, self.file)


class _ZstdStream:
    """One file's compressed records are pieces of one stream, and a record may span them."""

    def __init__(self, order: ByteOrder) -> None:
        self._order = order
        self._decompressor = zstandard.ZstdDecompressor()
        self._zstd = self._decompressor.decompressobj()
        self.pending = b""

    def feed(self, container: Record) -> Iterator[Block]:
        try:
            cursor = Cursor(container.data, self._order, HEADER_SIZE)
            packed = parse(LAYOUTS[container.type], cursor)["data"]
            unpacked = bytearray()
            for at in range(0, len(packed), _SIP_BYTES):
                unpacked += self._unpacked(packed[at : at + _SIP_BYTES])
                if len(unpacked) >= BLOCK_BYTES or at + _SIP_BYTES >= len(packed):
                    self.pending = yield from self._split(self.pending + unpacked, container)
                    unpacked.clear()
        except (Malformed, zstandard.ZstdError) as error:
            raise container.damage(error) from None

    def _unpacked(self, packed: bytes) -> bytes:
        """Across frames, which the zstandard of a Debian 12 guest cannot do by itself."""
        parts = []
        while packed:
            parts.append(self._zstd.decompress(packed))
            packed = self._zstd.unused_data if self._zstd.eof else b""
            if self._zstd.eof:
                self._zstd = self._decompressor.decompressobj()
        return b"".join(parts)

    def _split(self, data: bytes, container: Record) -> Generator[Block, None, bytes]:
        at = 0
        while block := _next_block(
            data, self._order, at, len(data), container.file, container.offset
        ):
            if block.record(at).type in _COMPRESSED:
                raise Malformed("it holds another compressed record")
            yield block
            at = block.end
        if len(data) - at > BLOCK_BYTES:
            raise Malformed("it holds a record whose payload is too large to be compressed")
        return data[at:]


def _next_block(
    data: Buffer, order: ByteOrder, at: int, end: int, file: str, container: int | None
) -> Block | None:
    """None if no whole record starts at `at`."""
    starts, after = _plain_records(data, order, at, end)
    if starts:
        return Block(data, order, starts, after, file, container)
    if end - at < HEADER_SIZE:
        return None
    type, _, size = HEADERS[order].unpack_from(data, at)
    if container is None and (size < HEADER_SIZE or is_text(data, at, at + HEADER_SIZE)):
        return None
    if size < HEADER_SIZE:
        raise Malformed(f"inside it, {_too_small(type, size)}")
    if at + size > end:
        return None
    if type in _WITH_PAYLOAD:
        record = Block(data, order, [at], at + size, file, container).record(at)
        size += _payload_size(record, order)
    return Block(data, order, [at], at + size, file, container) if at + size <= end else None


def _too_small(type: int, size: int) -> str:
    return f"this {type_name(type)} record has size {size}, less than its own header"


def _plain_records(data: Buffer, order: ByteOrder, at: int, end: int) -> tuple[Sequence[int], int]:
    """The offsets of up to a block of kernel and FINISHED_ROUND records, and where they end."""
    header = HEADERS[order].unpack_from
    starts = array("q")
    first = at
    limit = min(first + BLOCK_BYTES, end - HEADER_SIZE + 1)
    in_bulk = len(data) >= _BULK_BYTES
    while at < limit:
        stop = min(at + _STEPPED_BYTES, limit)
        while at < stop:
            type, _, size = header(data, at)
            if size < 8 or at + size > end or (type >= FIRST_USER_TYPE and type != _FINISHED_ROUND):
                return starts, at
            starts.append(at)
            at += size
        # The window grows with the run, so little is wasted on one that ends soon.
        window = min(16 * (at - first), limit - at)
        if in_bulk and window >= _STEPPED_BYTES and at - first < _LARGE_RECORD * len(starts):
            from refperf.reader.runs import follow_run

            offsets, after = follow_run(data, order, at, at + window)
            starts.frombytes(offsets)
            in_bulk, at = after - at > window // 2, after
    return starts, at


def _payload_size(record: Record, order: ByteOrder) -> int:
    try:
        size: int = parse(LAYOUTS[record.type], Cursor(record.data, order, HEADER_SIZE))["size"]
    except Malformed as error:
        raise record.damage(error) from None
    # simpleperf once wrote tracing data inside the record, where perf has at most padding.
    if record.type == RecordType.HEADER_TRACING_DATA and len(record.data) > 16:
        return 0 if len(record.data) >= 12 + size else size
    return size


def split_records(data: bytes, order: ByteOrder) -> Iterator[Record]:
    """The records in `data`, such as what was drained from a ring buffer."""
    for block in Region(data, order, 0, len(data)).blocks():
        yield from map(block.record, block.starts)
