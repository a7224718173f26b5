"""The parts that a writer puts around records: sections, their stand-ins in a pipe, containers."""

import fcntl
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

from perfconform.perfdata import header
from perfconform.perfdata.attribute import FIRST_SIZE, Attribute, declared_size
from perfconform.perfdata.constants import ByteOrder, RecordType
from perfconform.perfdata.features import Feature
from perfconform.perfdata.fields import U64, Values, array, built
from perfconform.perfdata.header import FILE_SIZE, PIPE_SIZE, SECTION, Section
from perfconform.perfdata.record import build_record

COMPRESSED_FEATURE = {"version": 0, "type": 1, "level": 1, "ratio": 1, "mmap_len": 528384}
"""zstd, and perf's usual ring buffer, whose size bounds what one container may expand to."""

_MAGIC = int.from_bytes(b"PERFILE2", "little")
_PIECE = 60_000
"""This many bytes fit in a container even if they do not compress at all."""


def file_start(
    attributes: Sequence[Attribute], data_size: int, bits: Iterable[int], order: ByteOrder
) -> bytes:
    """All that comes before the records in file mode: the header, the ids and the attributes."""
    size = max((len(attribute.raw) for attribute in attributes), default=FIRST_SIZE)
    ids, entries = bytearray(), bytearray()
    for attribute in attributes:
        entries += _of_size(attribute, size)
        entries += section(FILE_SIZE + len(ids), 8 * len(attribute.ids), order)
        ids += _words(attribute.ids, order)
    attrs = Section(FILE_SIZE + len(ids), len(entries))
    bitmap = sum(1 << bit for bit in bits)
    values = {
        "magic": _words([_MAGIC], order),
        "size": FILE_SIZE,
        "attr_size": size + SECTION.least,
        "attrs": attrs._asdict(),
        "data": Section(attrs.end, data_size)._asdict(),
        "event_types": Section(0, 0)._asdict(),
        "adds_features": _words([bitmap >> at & 2**64 - 1 for at in range(0, 256, 64)], order),
    }
    return built(header.LAYOUT, values, order) + ids + entries


def file_end(features: Sequence[Feature], at: int, order: ByteOrder) -> Iterator[bytes]:
    """The table of the features, to be written at `at`, and then their sections."""
    at += SECTION.least * len(features)
    for feature in features:
        yield section(at, feature.size, order)
        at += feature.size
    yield from (feature.raw for feature in features)


def pipe_start(
    attributes: Sequence[Attribute], features: Sequence[Feature], order: ByteOrder
) -> Iterator[bytes]:
    """The header of a pipe, and the records that stand for attributes and features."""
    yield _words([_MAGIC, PIPE_SIZE], order)
    for attribute in attributes:
        fields: Values = {"attr": _of_size(attribute, len(attribute.raw)), "id": attribute.ids}
        yield _in_pipe("the ids of an attribute", RecordType.HEADER_ATTR, fields, order)
    for feature in features:
        if feature.name == "tracing_data":
            # perf refuses a payload that is longer than its fields and their padding.
            ends = [span.end - feature.offset for span in feature.spans()]
            data = feature.raw if feature.damage else feature.raw[: max(ends, default=0)]
            data += bytes(-len(data) % 8)
            yield build_record(RecordType.HEADER_TRACING_DATA, {"size": len(data)}, order) + data
        elif feature.name == "build_id":
            for entry in feature.value:
                yield build_record(RecordType.HEADER_BUILD_ID, entry, order, misc=entry["misc"])
        else:
            fields = {"feat_id": feature.bit, "data": feature.raw}
            what = f"the {feature.name.upper()} feature"
            yield _in_pipe(what, RecordType.HEADER_FEATURE, fields, order)


def can_go_back(file: BinaryIO) -> bool:
    """Whether the header can be filled in afterwards. A GzipFile claims so, and `>>` does too."""
    plain = getattr(file, "raw", file)
    if isinstance(plain, io.FileIO) and fcntl.fcntl(plain, fcntl.F_GETFL) & os.O_APPEND:
        return False
    return isinstance(plain, io.FileIO | io.BytesIO) and file.seekable() and file.tell() == 0


def section(offset: int, size: int, order: ByteOrder) -> bytes:
    return built({"section": SECTION}, {"section": {"offset": offset, "size": size}}, order)


class Compressor:
    """Packs records into COMPRESSED ones, which every perf that knows compression reads."""

    def __init__(self, order: ByteOrder) -> None:
        import zstandard  # Most files need none, and the import shows in the time of a check.

        self._stream = zstandard.ZstdCompressor(COMPRESSED_FEATURE["level"]).compressobj()
        self._end_of_block = zstandard.COMPRESSOBJ_FLUSH_BLOCK
        self._order: ByteOrder = order
        self._pending = bytearray()

    def add(self, records: bytes | memoryview) -> Iterator[bytes]:
        self._pending += records
        while len(self._pending) >= _PIECE:
            yield self._container()

    def flush(self) -> Iterator[bytes]:
        if self._pending:
            yield self._container()

    def pack(self, data: bytes | bytearray | memoryview, *, flush: bool = True) -> bytes:
        """The next part of the stream. With `flush`, a reader gets all of `data` from it."""
        packed = self._stream.compress(data)
        return packed + self._stream.flush(self._end_of_block) if flush else packed

    def _container(self) -> bytes:
        packed = self.pack(self._pending[:_PIECE])
        del self._pending[:_PIECE]
        return build_record(RecordType.COMPRESSED, {"data": packed}, self._order, spare=b"")


def _in_pipe(what: str, type: int, fields: Values, order: ByteOrder) -> bytes:
    try:
        return build_record(type, fields, order)
    except ValueError as error:
        raise ValueError(f"pipe mode has no room for {what}: {error}") from None


def _of_size(attribute: Attribute, size: int) -> bytes:
    fits = len(attribute.raw) == declared_size(attribute.raw, attribute.byte_order) == size
    return attribute.raw if fits else attribute.replace(size=size).raw


def _words(numbers: list[int], order: ByteOrder) -> bytes:
    return built({"words": array(len(numbers), U64)}, {"words": numbers}, order)
