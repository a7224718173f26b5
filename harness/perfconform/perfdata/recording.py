"""A recording in any mode: the reader's front door."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Self

from perfconform.perfdata.attribute import Attribute
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.compression import Allowance, Decompressor
from perfconform.perfdata.constants import CONTAINERS, RecordType
from perfconform.perfdata.damage import FormatError, OnDamage
from perfconform.perfdata.features import Feature
from perfconform.perfdata.framing import holds_payload, payload_size
from perfconform.perfdata.header import Header
from perfconform.perfdata.record import Place, Record
from perfconform.perfdata.source import WINDOW
from perfconform.perfdata.store import File, Mode, Store
from perfconform.perfdata.walk import Batch, Walk


def open(
    file: File, *, on_damage: OnDamage | None = None, max_decompressed: int | None = None
) -> "Recording":
    """Open a perf.data file or directory, or read one from a binary stream.

    Raises `OSError` if it cannot be opened, and `FormatError` if it has no usable header. Damage
    to the sections or to the chain of records raises `FormatError` when it is met, unless
    `on_damage` is given: then that is called, and reading goes on wherever it is safe.
    `max_decompressed` replaces the default limit on the bytes that compressed records expand to.
    """
    on_damage = on_damage or _raise
    store = Store(file, on_damage, single_pass=False, max_decompressed=max_decompressed)
    return Recording(store, on_damage, max_decompressed)


def _raise(damage: FormatError) -> None:
    raise damage


class Recording:
    """Made by `open`. Use it in a `with` block, or call `close`."""

    def __init__(self, store: Store, on_damage: OnDamage, max_decompressed: int | None) -> None:
        self._store = store
        self._on_damage = on_damage
        self.max_decompressed = max_decompressed
        self._expanded = _Expanded(store, max_decompressed)

    @property
    def mode(self) -> Mode:
        return self._store.mode

    @property
    def header(self) -> Header:
        return self._store.header

    @property
    def attributes(self) -> Sequence[Attribute]:
        """The events. In pipe mode the first use of this or `features` reads the whole stream."""
        return self._known.events.attributes

    @property
    def features(self) -> Mapping[str, Feature]:
        """The feature sections by name, such as `hostname`. An unknown one is `feature_BIT`."""
        return self._known.features

    def records(self, *types: int) -> Iterator[Record]:
        """The records in stored order, or only those of the given types.

        A compressed record is followed by the records that end in it. In a directory, the records
        of `data` are followed by those of each `data.N`.
        """
        for batch in self.batches():
            if types:
                yield from batch.select(Columns(batch).rows(*set(types)))
            else:
                yield from batch

    def batches(self) -> Iterator[Batch]:
        """The same records, thousands at a time. This is internal."""
        return self._store.batches(self._store.walk(self._on_damage, self.max_decompressed))

    def payload(self, record: Record) -> bytes:
        """The data that an AUXTRACE or HEADER_TRACING_DATA record announces."""
        order = self.header.byte_order
        if record.type == RecordType.HEADER_TRACING_DATA and holds_payload(record.raw, order):
            return record.raw[12 : 12 + record["size"]]
        return b"".join(self.payload_chunks(record))

    def payload_chunks(self, record: Record) -> Iterator[bytes]:
        """What follows a record, as far as it is there, a little at a time. This is internal."""
        size = payload_size(record.raw, self.header.byte_order)
        return self.chunks(record.place.advanced(record.size), size)

    def chunks(self, place: Place, size: int) -> Iterator[bytes]:
        """As many of these bytes as there are, stored or decompressed. This is internal."""
        read = self._store.read if place.inner_offset is None else self._expanded.read
        while size > 0 and (chunk := read(place, min(size, WINDOW))):
            yield chunk
            place, size = place.advanced(len(chunk)), size - len(chunk)

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _known(self) -> Walk:
        # Damage is left for `records` to report, at the place where it lies.
        walk = self._store.walk(lambda _: None, self.max_decompressed)
        if self.header.mode == "pipe":
            for _ in self._store.batches(walk):
                pass
        return walk


class _Expanded:
    """The decompressed streams, for the payloads in them. Going backwards starts over."""

    def __init__(self, store: Store, max_decompressed: int | None) -> None:
        self._store = store
        self._max_decompressed = max_decompressed
        self._chunks: Iterator[bytes] | None = None
        self._file: str | None = None
        self._start, self._chunk = 0, b""

    def read(self, place: Place, size: int) -> bytes:
        """Up to `size` bytes, and none only at the end."""
        if self._chunks is None or place.file != self._file or place.base < self._start:
            self._chunks, self._file = self._expand(place.file), place.file
            self._start, self._chunk = 0, b""
        while place.base >= self._start + len(self._chunk):
            if (following := next(self._chunks, None)) is None:
                return b""
            self._start, self._chunk = self._start + len(self._chunk), following
        return self._chunk[place.base - self._start : place.base - self._start + size]

    def _expand(self, file: str | None) -> Iterator[bytes]:
        decompressor = Decompressor(Allowance(self._max_decompressed))
        walk = self._store.walk(lambda _: None, self._max_decompressed)
        with suppress(FormatError):
            for batch in self._store.batches(walk):
                for container in batch.select(Columns(batch).rows(*CONTAINERS)):
                    if container.place.file == file:
                        yield from decompressor.expand(container)
