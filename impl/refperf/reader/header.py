"""The header of a file-mode recording, and the sections that it points to."""

from dataclasses import dataclass
from itertools import pairwise

from refperf.reader.attr import FIRST_SIZE, Event, parse_attr
from refperf.reader.damage import Damage, Incomplete, Malformed
from refperf.reader.features import feature_name
from refperf.reader.layout import Buffer, ByteOrder, Cursor, until_nul

MAGICS: dict[bytes, ByteOrder] = {b"PERFILE2": "little", b"2ELIFREP": "big"}
VERSION_1_MAGICS = b"PERFFILE", b"ELIFFREP"
PIPE_HEADER_SIZE = 16
FILE_HEADER_SIZE = 104
FEATURELESS_HEADER_SIZE = 72
SECTION_SIZE = 16
EVENT_TYPE_SIZE = 72


@dataclass(frozen=True)
class Section:
    name: str
    offset: int
    size: int
    declared_at: int

    @property
    def end(self) -> int:
        return self.offset + self.size

    def overlaps(self, other: "Section") -> bool:
        return self.offset < other.end and other.offset < self.end


def byte_order(start: bytes) -> ByteOrder:
    """The byte order that a recording's first 16 bytes declare."""
    if start[:8] in VERSION_1_MAGICS and len(start) >= PIPE_HEADER_SIZE:
        # This magic is the same in both orders, but the header's size is a small number.
        return "little" if start[8] else "big"
    if not start:
        raise Damage(0, "not a perf.data file: it is empty")
    if start[:8] not in MAGICS:
        raise Damage(0, "not a perf.data file: it does not start with PERFILE2")
    if len(start) < PIPE_HEADER_SIZE:
        raise Damage(len(start), "the file ends inside its header")
    return MAGICS[start[:8]]


class FileHeader:
    def __init__(self, data: Buffer, order: ByteOrder) -> None:
        self._file = data
        self._order = order
        self._sections: list[Section] = []
        self.losses: list[Incomplete] = []
        """What is missing from the file, and can be done without."""
        size = int.from_bytes(data[8:16], order)
        if size < FILE_HEADER_SIZE and size != FEATURELESS_HEADER_SIZE:
            raise Damage(8, f"the header's size is {size}, not 16 (a pipe) or {FILE_HEADER_SIZE}")
        if size > len(data):
            raise Damage(len(data), f"the file ends inside its header of {size} bytes")
        self._sections.append(Section("the header", 0, size, 8))
        self.attrs = self._section("the attribute section", 24)
        self.data = self._declared("the data section", 40)
        if self.data.offset > len(data):
            self._claim(self.data)
        self.cut = not self._is_whole(self.data)
        """The file ends among its records."""
        self.events = self._events(int.from_bytes(data[16:24], order))
        self.event_types = self._event_types(self._section("the event type section", 56))
        self.feature_bits = self._feature_bits() if size >= FILE_HEADER_SIZE else []
        self.unfinished = self._is_unfinished()
        self.features = {} if self.unfinished or self.cut else self._features()
        self.end = max(self.data.end, *(section.end for section in self._sections))
        """Where the last section ends."""
        self._leave_out_overlapping_features()
        self._check_overlaps()

    def _words(self, at: int, count: int) -> tuple[int, ...]:
        return Cursor(self._file, self._order, at).integers("Q", count, "a section")

    def _declared(self, name: str, at: int) -> Section:
        offset, size = self._words(at, 2)
        return Section(name, offset, size, at)

    def _section(self, name: str, at: int) -> Section:
        return self._claim(self._declared(name, at))

    def _claim(self, section: Section) -> Section:
        if section.size and section.end > len(self._file):
            raise Damage(section.declared_at, self._overrun(section))
        if section.size:
            self._sections.append(section)
        return section

    def _is_whole(self, section: Section) -> bool:
        """`_claim`, for a section without all of which the rest can still be read."""
        if section.size and section.end > len(self._file):
            self.losses.append(Incomplete(section.declared_at, self._overrun(section)))
            return False
        self._claim(section)
        return True

    def _overrun(self, section: Section) -> str:
        return (
            f"{section.name} ({section.size} bytes at {section.offset:#x}) runs past the end "
            f"of the file, which has {len(self._file)} bytes"
        )

    def _events(self, entry_size: int) -> list[Event]:
        if entry_size < FIRST_SIZE + SECTION_SIZE:
            raise Damage(16, f"attr_size is {entry_size}, too small for an attribute and its ids")
        if self.attrs.size % entry_size:
            cause = f"{self.attrs.size} bytes of attributes are not a multiple of {entry_size}"
            raise Damage(self.attrs.declared_at, cause)
        events = []
        unclaimed = len(self._file)
        for index, at in enumerate(range(self.attrs.offset, self.attrs.end, entry_size)):
            ids_at = at + entry_size - SECTION_SIZE
            try:
                attr = parse_attr(self._file[at:ids_at], self._order)
            except Malformed as error:
                raise Damage(at, str(error)) from None
            ids = self._section(f"the id section of event {index}", ids_at)
            if ids.size % 8:
                raise Damage(ids_at, f"{ids.name} has {ids.size} bytes, not a multiple of 8")
            unclaimed -= ids.size
            if unclaimed < 0:
                self._check_overlaps()
            events.append(Event(attr, self._words(ids.offset, ids.size // 8) if ids.size else ()))
        return events

    def _event_types(self, section: Section) -> dict[int, bytes]:
        """Names by `attr.config`, which perf wrote until 3.11."""
        starts = range(section.offset, section.end - EVENT_TYPE_SIZE + 1, EVENT_TYPE_SIZE)
        return {
            self._words(at, 1)[0]: until_nul(self._file[at + 8 : at + EVENT_TYPE_SIZE])
            for at in starts
        }

    def _feature_bits(self) -> list[int]:
        """The bitmap is of `unsigned long`, so a 32-bit big-endian writer orders it differently."""
        cursor = Cursor(self._file, self._order, FEATURELESS_HEADER_SIZE)
        words = cursor.integers("Q", 4, "the feature bitmap")
        hostname_bit = 1 << 3
        if self._order == "big" and not words[0] & hostname_bit and words[0] >> 32 & hostname_bit:
            words = tuple(word >> 32 | (word & 0xFFFFFFFF) << 32 for word in words)
        return [bit for bit in range(256) if words[bit // 64] >> bit % 64 & 1]

    def _is_unfinished(self) -> bool:
        """A recorder fills in `data.size`, and writes the features, only when it ends."""
        if self.data.size:
            return False
        at = self.data.offset
        if not FEATURELESS_HEADER_SIZE <= at <= len(self._file):
            raise Damage(self.data.declared_at, f"the data section cannot start at {at:#x}")
        if not self.feature_bits:
            return all(section.end <= at for section in self._sections) and at < len(self._file)
        if at + SECTION_SIZE > len(self._file):
            return True
        offset, size = self._words(at, 2)
        return offset < at or offset + size > len(self._file)

    def _features(self) -> dict[int, Section]:
        size = SECTION_SIZE * len(self.feature_bits)
        table = Section("the feature table", self.data.end, size, self.data.end)
        if not self._is_whole(table):
            return {}
        places = range(table.offset, table.end, SECTION_SIZE)
        sections = {
            bit: self._declared(f"the {feature_name(bit)} feature", at)
            for bit, at in zip(self.feature_bits, places, strict=True)
        }
        return {bit: section for bit, section in sections.items() if self._is_whole(section)}

    def _leave_out_overlapping_features(self) -> None:
        """Their bytes may be another part's, and the records can be read without them."""
        sections = list(self._sections)
        for bit, feature in list(self.features.items()):
            others = (s for s in sections if s is not feature and feature.size)
            if other := next((s for s in others if s.overlaps(feature)), None):
                cause = f"{feature.name} at {feature.offset:#x} overlaps {other.name}"
                self.losses.append(Incomplete(feature.declared_at, f"{cause}, so it is left out"))
                self._sections.remove(self.features.pop(bit))

    def _check_overlaps(self) -> None:
        for first, second in pairwise(sorted(self._sections, key=lambda section: section.offset)):
            if second.offset < first.end:
                cause = f"{second.name} at {second.offset:#x} overlaps {first.name}"
                raise Damage(second.declared_at, cause)
