"""What a file-mode header points to: attributes, their ids, and the feature sections."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from perfconform.perfdata import gaps
from perfconform.perfdata.attribute import FIRST_SIZE, MOST_ATTRIBUTES, Attribute, declared_size
from perfconform.perfdata.constants import RECORD_HEADER_SIZE
from perfconform.perfdata.damage import CUT_SHORT, FormatError, OnDamage
from perfconform.perfdata.excerpt import annotate
from perfconform.perfdata.features import Feature, name_of
from perfconform.perfdata.fields import U64, Cursor, Span
from perfconform.perfdata.header import (
    ATTR_SIZE_AT,
    ATTRS_AT,
    DATA_AT,
    EVENT_TYPES_AT,
    SECTION,
    Header,
    Section,
)
from perfconform.perfdata.record import Place
from perfconform.perfdata.source import Source

_INJECTED = (
    "an offset is wrong, or perf inject -b made this file from a pipe; `perfconform repair` "
    "saves the records of such a file"
)


@dataclass(frozen=True)
class Extent:
    """A part of the file, and where the offset and size that declare it are stored."""

    name: str
    section: Section
    declared_at: int

    def __str__(self) -> str:
        return f"{self.name} ({self.section.offset:#x} to {self.section.end:#x})"


class Sections:
    """Reads all that it safely can, and reports the rest to `on_damage`."""

    def __init__(self, source: Source, header: Header, on_damage: OnDamage) -> None:
        self._source = source
        self._file = source.mapped
        self._header = header
        self._on_damage = on_damage
        self.file_size = len(self._file)
        self.extents = [Extent("the header", Section(0, header.size), 8)]
        """The parts that lie in the file."""
        self.overlaps: dict[int, list[Extent]] = {}
        """By where a part is declared: that part, and an earlier one that it overlaps."""
        self.declared = 1
        """How many parts there should be."""
        self._room_for_ids = self.file_size
        """Without this bound, sections that overlap could name the same bytes over and over."""
        self.features: dict[str, Feature] = {}
        self.attributes = self._read_attributes()
        self.finished = header.data.size > 0 or self._has_features_and_no_records()
        self.records_end = header.data.end if self.finished else None
        """None if they reach to the end of the file, or to the zeros at its end."""
        whole = self._claim("the data section", header.data, DATA_AT)
        if header.event_types.size:
            self._claim("the event types", header.event_types, EVENT_TYPES_AT)
        if not self.finished:
            self._report_unfinished()
        elif whole:
            self._read_features()
        self._report_overlaps()

    @property
    def attributes_over_records(self) -> bool:
        """Whether the attributes reach into the data. Those that do are not in `attributes`."""
        attrs, data = self._header.attrs, self._header.data
        overlap = max(attrs.offset, data.offset) < min(attrs.end, data.end)
        return overlap and self._header.size <= data.offset and attrs.end <= self.file_size

    def _read_attributes(self) -> list[Attribute]:
        section, stride = self._header.attrs, self._header.attr_size
        self._claim("the attribute section", section, ATTRS_AT)
        if not section.size:
            return []
        if stride < (least := FIRST_SIZE + SECTION.least):
            self._bad_size(ATTR_SIZE_AT, "the header's attr_size", stride, f"at least {least}")
            return []
        if section.size % stride or section.size // stride > MOST_ATTRIBUTES:
            expected = f"a multiple of attr_size, {stride}, for up to {MOST_ATTRIBUTES} attributes"
            self._bad_size(ATTRS_AT + 8, "the attribute section's size", section.size, expected)
        table = self._outside_data(section)
        number = min(table.size // stride, MOST_ATTRIBUTES)
        return [self._read_attribute(i, table.offset + i * stride) for i in range(number)]

    def _read_attribute(self, index: int, at: int) -> Attribute:
        order, room = self._header.byte_order, self._header.attr_size - SECTION.least
        size = declared_size(self._file[at : at + 8], order)
        attribute = Attribute(at, self._file[at : at + min(max(size, FIRST_SIZE), room)], order)
        if not FIRST_SIZE <= size <= room:
            what = f"the size of attribute {index}"
            self._bad_size(at + 4, what, size, f"{FIRST_SIZE} to {room}", attribute.excerpt("size"))
        attribute.ids = self._read_ids(f"the ids of attribute {index}", at + room)
        return attribute

    def _read_ids(self, name: str, declared_at: int) -> list[int]:
        section = self.section_at(declared_at)
        if not self._claim(name, section, declared_at) or section.size > self._room_for_ids:
            return []
        if section.size % 8:
            what, excerpt = f"the size of {name}", self._excerpt(declared_at, of_size=True)
            self._bad_size(declared_at, what, section.size, "a multiple of 8", excerpt)
        self._room_for_ids -= section.size
        return self.ids_in(self._outside_data(section))

    def ids_in(self, section: Section) -> list[int]:
        return self._cursor(section.offset).array(section.size // 8, U64)

    def _outside_data(self, section: Section) -> Section:
        """The part of a section that is in the file and stops short of the records."""
        data = self._header.data
        end = min(section.end, self.file_size)
        if self._header.size <= data.offset < end and section.offset < data.end:
            end = data.offset
        start = min(section.offset, end)
        return Section(start, end - start)

    def _feature_table(self) -> Section:
        return Section(self._header.data.end, SECTION.least * len(self._header.feature_bits))

    def _feature_entries(self) -> range:
        table = self._feature_table()
        return range(table.offset, table.end, SECTION.least)

    def _has_features_and_no_records(self) -> bool:
        table = self._feature_table()
        if not table.size or table.end > self.file_size:
            return False
        sections = map(self.section_at, self._feature_entries())
        return all(table.end <= s.offset and s.end <= self.file_size for s in sections)

    def _read_features(self) -> None:
        table = self._feature_table()
        if not self._claim("the feature table", table, DATA_AT):
            return
        zeros_at = gaps.zero_tail(self._source)
        if table.size and zeros_at <= table.end - SECTION.least:
            self._report_zeros(zeros_at, "the features are lost")
            return
        for bit, at in zip(self._header.feature_bits, self._feature_entries(), strict=True):
            section = self.section_at(at)
            name = f"the {name_of(bit).upper()} section"
            if self._claim(name, section, at) and self._outside_data(section).size == section.size:
                span = range(section.offset, section.end) if section.size else range(at, at)
                feature = Feature(bit, self._file, span, 0, self._header.byte_order, self.features)
                self.features[feature.name] = feature
        self._drop_zeroed_features(zeros_at)

    def _drop_zeroed_features(self, zeros_at: int) -> None:
        reached = [f for f in self.features.values() if f.size and f.offset + f.size > zeros_at]
        # perf stat record writes a COMPRESSED feature of zeros.
        telling = (f for f in reached if f.name != "compressed" or "stat" not in self.features)
        if any(gaps.shows_a_loss(feature, zeros_at) for feature in telling):
            for feature in reached:
                del self.features[feature.name]
            names = ", ".join(feature.name.upper() for feature in reached)
            self._report_zeros(zeros_at, f"these features are lost: {names}")

    def _report_zeros(self, at: int, loss: str) -> None:
        self.declared += 1
        if at < self._header.data.end:
            self.records_end = None
        if at < self._header.data.end - RECORD_HEADER_SIZE:
            loss = "the records from there on and all features are lost"
        size = self.file_size - at
        message = f"the last {size} bytes of the file, from {at:#x}, are zeros, and {loss}"
        damage = gaps.zeros(Place(at), message, size)
        if self.records_end is None:
            damage.skipped = None  # The pass over the records says where the last whole one ends.
        self._on_damage(damage)

    def section_at(self, at: int) -> Section:
        return Section(**SECTION.read(self._cursor(at), {}))

    def _cursor(self, at: int, on_span: Callable[[Span], object] | None = None) -> Cursor:
        return Cursor(self._file, self._header.byte_order, at, self.file_size, on_span)

    def _claim(self, name: str, section: Section, declared_at: int) -> bool:
        """Note a part of the file, and say whether all of it is there.

        Where an empty part is said to be matters only for the data, and for a feature.
        """
        extent = Extent(name, section, declared_at)
        self.declared += 1
        placed = declared_at == DATA_AT or declared_at in self._feature_entries()
        if section.end <= self.file_size or not (section.size or placed):
            self.extents.append(extent)
            return True
        size_is_wrong = section.offset <= self.file_size
        self._on_damage(
            FormatError(
                "section.bounds",
                declared_at,
                f"the file ends at {self.file_size:#x}, before the end of {extent}",
                expected=f"an end at or before {self.file_size:#x}",
                actual=hex(section.end),
                cause=CUT_SHORT,
                excerpt=self._excerpt(declared_at, of_size=size_is_wrong),
            )
        )
        return False

    def _report_overlaps(self) -> None:
        filled = sorted((e for e in self.extents if e.section.size), key=lambda e: e.section)
        reach = filled[0]
        for previous, extent in pairwise(filled):
            reach = max(reach, previous, key=lambda e: e.section.end)
            if extent.section.offset < reach.section.end:
                self.overlaps[extent.declared_at] = [extent, reach]
                self._on_damage(
                    FormatError(
                        "section.overlap",
                        extent.declared_at,
                        f"{extent} and {reach} overlap",
                        expected=f"a start at or after {reach.section.end:#x}",
                        actual=hex(extent.section.offset),
                        cause=_INJECTED if extent.declared_at == ATTRS_AT else None,
                        excerpt=self._excerpt(extent.declared_at),
                    )
                )

    def _report_unfinished(self) -> None:
        present = max(self.file_size - self._header.data.offset, 0)
        self._on_damage(
            FormatError(
                "header.finished",
                DATA_AT + 8,
                f"the recording is unfinished: data.size is 0, and {present} bytes follow "
                "data.offset",
                expected="the size of the records",
                actual=0,
                cause="the recorder was killed, or is still running; it fills in data.size and "
                "writes the features as it exits",
                excerpt=self._excerpt(DATA_AT + 8),
            )
        )

    def _bad_size(
        self, at: int, what: str, size: int, expected: str, excerpt: tuple[str, ...] = ()
    ) -> None:
        excerpt = excerpt or self._excerpt(at)
        message = f"{what} is {size}"
        self._on_damage(
            FormatError("attr.size", at, message, expected=expected, actual=size, excerpt=excerpt)
        )

    def _excerpt(self, at: int, of_size: bool = False) -> tuple[str, ...]:
        """The header around `at`, or the offset and size that are stored there."""
        mark = at + 8 * of_size
        if at < self._header.size:
            return self._header.excerpt(mark)
        spans: list[Span] = []
        self._cursor(at, spans.append).read("section", SECTION)
        return annotate(self._file, 0, spans, mark)
