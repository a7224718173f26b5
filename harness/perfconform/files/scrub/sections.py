"""A recording in file mode: scrubbed sections, in the places that the header gives them."""

from collections.abc import Iterator
from typing import BinaryIO

from perfconform.files.scrub import allowed
from perfconform.files.scrub.parts import Parts
from perfconform.files.scrub.streams import filler, write_records
from perfconform.perfdata import Place, Recording, Section
from perfconform.perfdata.features import name_of
from perfconform.perfdata.header import ATTR_SIZE_AT, ATTRS_AT, DATA_AT, EVENT_TYPES_AT, SECTION
from perfconform.perfdata.sections import Sections
from perfconform.perfdata.writing import section

_LARGEST_FILE = 1 << 40
_LARGEST_ATTRIBUTE = 1 << 16
"""What claims to be larger is other data, which a wrong header has put in the attribute section."""


def write_file(recording: Recording, sections: Sections, parts: Parts, out: BinaryIO) -> None:
    header, size = recording.header, sections.file_size
    start = min(header.data.offset, size)
    end = size if sections.records_end is None else min(sections.records_end, size)
    out.seek(start)
    write_records(recording, parts, start, end, out)
    layout = _Layout(recording, Section(start, end - start), out.tell() - end, size)
    out.seek(size + layout.shift - 1)
    if end < size or start == size:
        out.write(b"\0")
    last = max(end, *(extent.section.end for extent in sections.extents if extent.section.size))
    out.seek(last + layout.shift)
    tail = recording.chunks(Place(last), size - last)
    out.writelines(filler(tail, header.byte_order, as_record=False))
    for at, data in _pieces(recording, sections, parts, layout):
        if data and layout.is_outside_data(Section(at, len(data))):
            out.seek(layout.moved(at))
            out.write(data)
    out.seek(0)
    out.write(header.raw[:ATTR_SIZE_AT])
    out.write(parts.numbers(layout.header()[ATTR_SIZE_AT:], in_place=True))


class _Layout:
    """Where things go, given that new containers have changed the size of the data by `shift`."""

    def __init__(self, recording: Recording, data: Section, shift: int, file_size: int) -> None:
        self.shift = shift
        self._recording = recording
        self._order = recording.header.byte_order
        self._data = data
        self._file_size = file_size

    def moved(self, offset: int) -> int:
        return min(offset + self.shift, 2**64 - 1) if offset >= self._data.end else offset

    def is_outside_data(self, part: Section) -> bool:
        return not self._data.size or part.end <= self._data.offset or part.offset >= self._data.end

    def read(self, at: int, size: int) -> bytes:
        return b"".join(self._recording.chunks(Place(at), size))

    def section_at(self, at: int) -> Section:
        raw = self.read(at, SECTION.least)
        return Section(int.from_bytes(raw[:8], self._order), int.from_bytes(raw[8:], self._order))

    def pointer(self, part: Section) -> bytes:
        """What points far outside the file may be other data, and is not kept."""
        if part.size and max(part) > max(self._file_size, _LARGEST_FILE):
            return b"\xff" * SECTION.least
        offset = part.offset if part.size or part.offset <= self._file_size else 0
        return section(self.moved(offset), part.size, self._order)

    def header(self) -> bytes:
        header = self._recording.header
        size = header.data.size and min(header.data.size + self.shift, 2**64 - 1)
        raw = bytearray(header.raw)
        for at, pointer in (
            (ATTRS_AT, self.pointer(header.attrs)),
            (DATA_AT, section(header.data.offset, size, self._order)),
            (EVENT_TYPES_AT, self.pointer(header.event_types)),
        ):
            raw[at : at + SECTION.least] = pointer
        return bytes(raw)


def _pieces(
    recording: Recording, sections: Sections, parts: Parts, layout: _Layout
) -> Iterator[tuple[int, bytes]]:
    """The new contents of each part. Where two overlap, the later matters more to a reader."""
    header = recording.header
    if sections.finished:
        table = layout.read(header.data.end, SECTION.least * len(header.feature_bits))
        pointers = []
        for bit, at in zip(header.feature_bits, range(0, len(table) - 15, 16), strict=False):
            part = layout.section_at(header.data.end + at)
            pointers.append(layout.pointer(part))
            if name_of(bit) in allowed.FEATURES and layout.is_outside_data(part):
                raw = layout.read(part.offset, part.size)
                yield part.offset, parts.feature(bit, raw)
        yield header.data.end, parts.numbers(b"".join(pointers))
    for attribute in sections.attributes:
        if attribute["size"] > _LARGEST_ATTRIBUTE:
            yield attribute.offset_of("size"), b"\xff" * 4
            continue
        at = attribute.offset + header.attr_size - SECTION.least
        ids = layout.section_at(at)
        if attribute.ids:
            yield (
                ids.offset,
                parts.numbers(layout.read(ids.offset, min(ids.size, 8 * len(attribute.ids)))),
            )
        yield attribute.offset, parts.attribute(attribute.raw)
        yield at, parts.numbers(layout.pointer(ids))
