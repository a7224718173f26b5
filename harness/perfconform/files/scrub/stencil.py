"""What to do with each byte of a record or a feature, worked out from its decoded fields."""

import re
import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial

import numpy as np
from numpy.typing import NDArray

from perfconform.files.scrub import allowed, names
from perfconform.files.scrub.allowed import Allowed, Treatment
from perfconform.files.scrub.formats import scrub_format
from perfconform.files.scrub.survey import Survey
from perfconform.perfdata import attribute
from perfconform.perfdata.constants import BUILD_ID_MAX, ByteOrder
from perfconform.perfdata.fields import STRUCT_PREFIX, Span

Bytes = NDArray[np.uint8]
Replacer = Callable[[bytes | memoryview, int, int], bytes]
"""Given some bytes, and where a field starts and ends in them, it returns the new field."""

_INDEX = re.compile(r"\[\d+\]")
_LARGEST_COUNT = 1 << 24


class Mark(IntEnum):
    """What becomes of a byte, or from `ADDRESS` to `ID` of the word that starts with it."""

    ZERO = 0
    ADDRESS = 1
    IP = 2
    TIME = 3
    ID = 4
    ONES = 5
    KEEP = 0xFF


@dataclass
class Stencil:
    marks: bytearray
    conditions: list[tuple[int, int]] = field(default_factory=list)
    """Where the bytes lie that another record must share for this stencil to fit it."""
    replacements: list[tuple[int, int, Replacer]] = field(default_factory=list)

    def mark(self, start: int, end: int, mark: Mark) -> None:
        self.marks[start:end] = bytes([mark]) * len(self.marks[start:end])

    def keep_broken(self, spans: list[Span], start: int, end: int) -> None:
        """Fill what could not be decoded with ones, which make no count that fits and no NUL."""
        if spans:
            last = spans[-1]
            start = last.start if last.name == "stack_user.dyn_size" else last.end
        self.mark(start, end, Mark.ONES)


class Scrubber:
    """What the parts of one recording share, and a note of what was kept of them."""

    def __init__(self, survey: Survey, order: ByteOrder) -> None:
        self.survey = survey
        self.order: ByteOrder = order
        self.names = names.Names()
        self.kept: dict[str, dict[str, None]] = {}
        """The fields of each record type and feature that were copied."""
        self._mapping = struct.Struct(STRUCT_PREFIX[order] + "4xH2xI4xQQQ")
        self._extent = struct.Struct(STRUCT_PREFIX[order] + "QQQ")
        self._texts: dict[Treatment, Callable[[bytes], bytes]] = {
            Treatment.NAME: partial(self.names.unless, names.PUBLIC_NAMES),
            Treatment.CPUS: lambda text: text if names.CPUS.fullmatch(text) else b"",
            Treatment.HARDWARE: partial(self.names.unless, names.HARDWARE),
            Treatment.VERSION: self.names.version,
            Treatment.SYSTEM: lambda name: self.names.stand_in(name).ljust(len(name), b"_"),
        }
        self._others: dict[Treatment, Replacer] = {
            Treatment.LITERAL: lambda data, start, end: bytes(data[start:end]),
            Treatment.BUILD_ID: self._build_id,
            Treatment.FORMAT: lambda data, a, b: scrub_format(bytes(data[a:b]), self.names),
        }

    def stencil(
        self,
        owner: str,
        size: int,
        spans: Iterable[Span],
        fields: Allowed,
        *,
        sound: bool,
        with_lengths: bool = False,
    ) -> Stencil:
        """Unless the bytes are `sound`, a field may hold anything, and only small counts stay.

        `with_lengths` says that each string starts with the size of its room.
        """
        stencil = Stencil(bytearray(size))
        for group, span, treatment in self._treated(owner, spans, fields):
            start, end = span.start, span.end
            if with_lengths and treatment in self._texts:
                stencil.mark(start, start + 4, Mark.KEEP)
                start += 4
            if treatment in (None, Treatment.COUNT):
                stencil.conditions.append((start, end))
            if treatment is Treatment.COUNT:
                small = sound or (isinstance(span.value, int) and span.value < _LARGEST_COUNT)
                stencil.mark(start, end, Mark.KEEP if small else Mark.ONES)
            elif treatment in self._texts:
                stencil.replacements.append((start, end, partial(_text, self._texts[treatment])))
            elif treatment in self._others:
                stencil.replacements.append((start, end, self._others[treatment]))
            elif sound and treatment not in (None, Treatment.DROP):
                self._keep(stencil, start, end, treatment)
                name = _INDEX.sub("", span.name).strip(".")
                also = ["len", "pgoff"] * (treatment is Treatment.MAPPING)
                self.kept.setdefault(group, {}).update(dict.fromkeys([name, *also]))
        return stencil

    def _keep(self, stencil: Stencil, start: int, end: int, treatment: Treatment) -> None:
        if treatment is Treatment.MAPPING:
            stencil.replacements.append((start, start + self._extent.size, self._moved_mapping))
        elif treatment is Treatment.KEEP:
            stencil.mark(start, end, Mark.KEEP)
        else:
            stencil.marks[start] = Mark[treatment.name]

    def _treated(
        self, owner: str, spans: Iterable[Span], fields: Allowed
    ) -> Iterator[tuple[str, Span, Treatment | None]]:
        for span in spans:
            treatment = fields.get(_INDEX.sub("[]", span.name))
            if treatment is Treatment.ATTRIBUTE:
                yield from self._treated("attributes", _attribute_spans(span), allowed.ATTRIBUTE)
            elif span.end > span.start:
                yield owner, span, treatment

    def _moved_mapping(self, data: bytes | memoryview, start: int, end: int) -> bytes:
        fields = self._mapping.unpack_from(data, end - self._mapping.size)
        return self._extent.pack(*self.survey.mapping(*fields))

    def _build_id(self, data: bytes | memoryview, start: int, end: int) -> bytes:
        """The byte after the id, where there is one, is its size."""
        build_id = self.names.build_id(bytes(data[start : start + BUILD_ID_MAX]))
        size = bytes(data[start + BUILD_ID_MAX : end][:1])
        return (build_id + min(size, bytes([BUILD_ID_MAX + 1]))).ljust(end - start, b"\0")


def _text(replace: Callable[[bytes], bytes], data: bytes | memoryview, at: int, end: int) -> bytes:
    """Another string in the same room. Stale bytes after its NUL leave a trace, for `check`."""
    text, nul, padding = bytes(data[at:end]).partition(b"\0")
    if not nul:
        return replace(text).ljust(end - at, b"\0")
    stale = b"?" * any(padding)
    return replace(text).ljust(end - at - len(stale), b"\0") + stale


def _attribute_spans(whole: Span) -> Iterator[Span]:
    at = whole.start
    for name, kind in attribute.LAYOUT.items():
        if at + kind.least <= whole.end:
            yield Span(name, at, at + kind.least, 0)
        at += kind.least
