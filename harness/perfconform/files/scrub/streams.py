"""Writing scrubbed records where the originals were, with filler for what lies between them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import BinaryIO

from perfconform.files.scrub.fitting import LARGEST_TYPE
from perfconform.files.scrub.parts import Parts
from perfconform.perfdata import FormatError, Place, Record, Recording, RecordType, gaps
from perfconform.perfdata.compression import Allowance, Decompressor
from perfconform.perfdata.constants import CONTAINERS, RECORD_HEADER_SIZE, ByteOrder
from perfconform.perfdata.excerpt import is_text
from perfconform.perfdata.features import BITS
from perfconform.perfdata.framing import LONGEST_TRACING_DATA, payload_size
from perfconform.perfdata.record import HEADER, build_record
from perfconform.perfdata.writing import Compressor

Write = Callable[[bytes | memoryview], object]

_TEXT = b"(scrubbed)\n"
_NOT_ZSTD = b"\xff" * 8
_MOST_PACKED = 0xFFE8
"""What fits in either kind of container."""


def filler(chunks: Iterable[bytes], order: ByteOrder, *, as_record: bool) -> Iterator[bytes]:
    """As many bytes, which `check` takes for the same: text, zeros, or a broken record."""
    for number, chunk in enumerate(chunks):
        start = b""
        if not number and is_text(chunk[:RECORD_HEADER_SIZE]):
            size = gaps.text_end(chunk, 0)
            magic = gaps.MAGIC.search(chunk, 0, size)
            size = magic.start() if magic else size
            start = (_TEXT * (size // len(_TEXT) + 1))[:size] + (magic[0] if magic else b"")
        elif not number and as_record and len(chunk) >= RECORD_HEADER_SIZE:
            type, _, size = HEADER[order].unpack_from(chunk)
            start = HEADER[order].pack(min(type, LARGEST_TYPE), 0, size)
        yield start.ljust(len(chunk.rstrip(b"\0")), b"\1").ljust(len(chunk), b"\0")


def write_records(
    recording: Recording, parts: Parts, start: int, end: int | None, out: BinaryIO
) -> None:
    """Scrub all from `start` to `end`. Only containers change their size."""
    order = recording.header.byte_order
    with _in_background(out) as write:
        repacker = _Repacker(write, order, Allowance(recording.max_decompressed))
        _write_batches(recording, parts, start, end, repacker)


@contextmanager
def _in_background(out: BinaryIO) -> Iterator[Write]:
    """Writing a batch takes about as long as scrubbing the next, so another core does it."""
    with ThreadPoolExecutor(1) as thread:
        busy: list[Future[int]] = []

        def write(data: bytes | memoryview) -> None:
            if busy:
                busy.pop().result()
            if len(data) < 1 << 20:
                out.write(data)
            else:
                busy.append(thread.submit(out.write, data))

        yield write
        write(b"")


def _write_batches(
    recording: Recording, parts: Parts, start: int, end: int | None, repacker: "_Repacker"
) -> None:
    order = recording.header.byte_order
    outer = _Stream(recording, parts, Place(start), repacker.add_outer)
    inner = _Stream(recording, parts, Place(start, 0), repacker.add_inner)
    for batch in recording.batches():
        scrubbed = parts.batch(batch).data
        ends = [*batch.run_starts[1:], len(scrubbed)]
        for at, until, place in zip(batch.run_starts, ends, batch.run_places, strict=True):
            stream = outer if place.inner_offset is None else inner
            stream.fill_to(place.base)
            run, type = scrubbed[at:until], HEADER[order].unpack_from(scrubbed, at)[0]
            if type in CONTAINERS and stream is outer:
                original = Record(bytes(batch.data[at:until]), place, order, batch.events)
                repacker.add_container(original, bytes(run))
                stream.skip(len(run))
            else:
                stream.add(run)
                stream.add_payload(type, payload_size(run, order), end if stream is outer else None)
    inner.fill_to(repacker.expanded)
    outer.fill_to(end)
    repacker.finish()


class _Stream:
    """The file's own records, or the decompressed ones."""

    def __init__(
        self,
        recording: Recording,
        parts: Parts,
        place: Place,
        write: Write,
    ) -> None:
        self._recording = recording
        self._parts = parts
        self._place = place
        self._write = write

    def add(self, data: bytes | memoryview) -> None:
        self._write(data)
        self.skip(len(data))

    def skip(self, size: int) -> None:
        self._place = self._place.advanced(size)

    def fill_to(self, end: int | None) -> None:
        if end is None or end > self._place.base:
            chunks = self._recording.chunks(self._place, self._distance(end))
            for chunk in filler(chunks, self._recording.header.byte_order, as_record=True):
                self.add(chunk)

    def add_payload(self, type: int, size: int, end: int | None) -> None:
        chunks = self._recording.chunks(self._place, min(size, self._distance(end)))
        if type == RecordType.HEADER_TRACING_DATA and size <= LONGEST_TRACING_DATA:
            self.add(self._parts.feature(BITS["tracing_data"], b"".join(chunks)))
        else:
            for chunk in chunks:
                self.add(bytes(len(chunk)))

    def _distance(self, end: int | None) -> int:
        return 2**64 if end is None else max(end - self._place.base, 0)


@dataclass
class _Container:
    type: int
    missing: int
    """How many of the bytes that the original expands to are still to come."""
    broken: bool
    packed: bytearray = field(default_factory=bytearray)


class _Repacker:
    """Gives each container as many bytes as it had. What follows one waits until it is full."""

    def __init__(self, put: Write, order: ByteOrder, allowance: Allowance) -> None:
        self.expanded = 0
        self._allowance = allowance
        self._put = put
        self._order: ByteOrder = order
        self._waiting: deque[_Container | bytes] = deque()
        self._zstd: tuple[Decompressor, Compressor] | None = None
        self._broken = False

    def add_outer(self, data: bytes | memoryview) -> None:
        if self._waiting:
            self._waiting.append(bytes(data))
        else:
            self._put(data)

    def add_container(self, original: Record, emptied: bytes) -> None:
        self._broken |= original.damaged
        if self._broken:
            self.add_outer(emptied)
            return
        self._zstd = self._zstd or (Decompressor(self._allowance), Compressor(self._order))
        size = 0
        try:
            for chunk in self._zstd[0].expand(original):
                size += len(chunk)
        except FormatError:
            self._broken = True
        self.expanded += size
        self._waiting.append(_Container(original.type, size, self._broken))
        self.add_inner(b"")

    def add_inner(self, data: bytes | memoryview) -> None:
        while self._waiting:
            first = self._waiting[0]
            if isinstance(first, bytes):
                self._put(first)
            else:
                assert self._zstd
                part, data = data[: first.missing], data[first.missing :]
                first.missing -= len(part)
                first.packed += self._zstd[1].pack(part, flush=not first.missing)
                if first.missing:
                    return
                self._write(first)
            self._waiting.popleft()

    def finish(self) -> None:
        while self._waiting:
            self.add_inner(bytes(1 << 20))

    def _write(self, container: _Container) -> None:
        packed = bytes(container.packed)
        pieces = [packed[at : at + _MOST_PACKED] for at in range(0, len(packed), _MOST_PACKED)]
        for piece in pieces + [_NOT_ZSTD] * container.broken or [b""]:
            fields = {"data_size": len(piece), "data": piece}
            spare = b"" if container.type == RecordType.COMPRESSED else None
            self._put(build_record(container.type, fields, self._order, spare=spare))
