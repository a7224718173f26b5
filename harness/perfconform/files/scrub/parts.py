"""Scrubbing an attribute, a feature or a batch of records. Each keeps its size."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfconform.files.scrub import allowed
from perfconform.files.scrub.allowed import Treatment
from perfconform.files.scrub.stencil import Bytes, Mark, Scrubber, Stencil
from perfconform.files.scrub.survey import USER_MODES
from perfconform.perfdata import Feature, Record, RecordType
from perfconform.perfdata.chains import Indexes
from perfconform.perfdata.columns import Columns, Words
from perfconform.perfdata.constants import (
    LAST_KERNEL_TYPE,
    MISC_CPUMODE_MASK,
    RECORD_HEADER_SIZE,
    TYPE_NAMES,
)
from perfconform.perfdata.features import BITS, name_of
from perfconform.perfdata.fields import STRUCT_PREFIX, Span, Unterminated
from perfconform.perfdata.framing import holds_payload
from perfconform.perfdata.layouts import PROT_AT
from perfconform.perfdata.walk import Batch

LARGEST_TYPE = 0xFFFF
"""A larger one is more likely to be data that was taken for a header."""

_DEFERRED = 2**64 - 640
"""In a call chain, a cookie follows this, by which the rest is found."""
_BARE_STRINGS = "tracing_data", "build_id"
"""The features whose strings have no length before them."""
_MOST_ALIKE = 64
_MOST_REMEMBERED = 16 << 20


class _Fitted(NamedTuple):
    """A stencil, and the record that it was made from."""

    stencil: Stencil
    marks: NDArray[np.void]
    conditions: list[tuple[int, NDArray[Any]]]


class Parts:
    def __init__(self, scrubber: Scrubber, features: Mapping[str, Feature]) -> None:
        self._scrubber = scrubber
        self._features = features
        self._word = STRUCT_PREFIX[scrubber.order] + "u8"
        self._known: dict[tuple[object, ...], list[_Fitted]] = {}
        self._remembered = 0

    def attribute(self, raw: bytes) -> bytes:
        whole, fields = Span("attr", 0, len(raw), raw), {"attr": Treatment.ATTRIBUTE}
        return self._one(raw, self._scrubber.stencil("", len(raw), [whole], fields, sound=True))

    def numbers(self, raw: bytes) -> bytes:
        """Offsets, sizes or ids."""
        return self._one(raw, Stencil(bytearray([Mark.KEEP]) * len(raw)))

    def feature(self, bit: int, raw: bytes) -> bytes:
        if not (fields := allowed.FEATURES.get(name := name_of(bit))):
            return bytes(len(raw))
        feature = Feature(bit, raw, range(len(raw)), 0, self._scrubber.order, self._features)
        spans = [s._replace(name=s.name.removeprefix(name) or ".") for s in feature.spans()]
        problem = feature.damage
        stencil = self._scrubber.stencil(
            name.upper(),
            len(raw),
            spans,
            fields,
            sound=not problem,
            with_lengths=name not in _BARE_STRINGS,
        )
        if problem:
            _keep_broken(stencil, spans, 0, len(raw.rstrip(b"\0")))
        return self._one(raw, stencil)

    def batch(self, batch: Batch) -> Bytes:
        columns = Columns(batch)
        marks = np.zeros(len(batch.data), np.uint8)
        replacements = []
        for fitted, starts in self._fit(columns):
            _at_every_byte(marks.data, fitted.marks.dtype)[starts] = fitted.marks
            replacements += [(starts, *each) for each in fitted.stencil.replacements]
        result = self._apply(batch.data, marks, columns)
        target = result.data
        for starts, start, end, replace in replacements:
            for at in starts.tolist():
                target[at + start : at + end] = replace(batch.data, at + start, at + end)
        for row in columns.rows(RecordType.HEADER_FEATURE, RecordType.HEADER_TRACING_DATA):
            record, at = batch[row], int(batch.starts[row])
            if record.type == RecordType.HEADER_FEATURE and not record.damaged:
                scrubbed = self.feature(record["feat_id"], record["data"])
                target[at + 16 : at + record.size] = scrubbed
            elif record.type != RecordType.HEADER_FEATURE and holds_payload(
                record.raw, batch.order
            ):
                scrubbed = self.feature(BITS["tracing_data"], record.raw[12:])
                target[at + 12 : at + record.size] = scrubbed
        return result

    def _one(self, raw: bytes, stencil: Stencil) -> bytes:
        result = self._apply(memoryview(raw), np.frombuffer(stencil.marks, np.uint8), None).data
        for start, end, replace in stencil.replacements:
            result[start:end] = replace(raw, start, end)
        return bytes(result)

    def _apply(self, data: memoryview, marks: Bytes, columns: Columns | None) -> Bytes:
        result = np.frombuffer(data, np.uint8) & marks
        if self._scrubber.damaged:
            candidates = marks == Mark.KEEP
            if columns:
                _at_every_byte(candidates.data, "u8")[columns.starts] = 0
            self._scrubber.blank_text(result, candidates)
        special = np.flatnonzero(marks - np.uint8(1) < Mark.ONES.value)
        kinds = marks.take(special)
        before, after = _at_every_byte(data, self._word), _at_every_byte(result.data, self._word)
        for mark in Mark.ADDRESS, Mark.IP, Mark.TIME, Mark.ID:
            if len(at := special[kinds == mark.value]):
                after[at] = self._words(mark, before[at].astype(np.uint64, copy=False), at, columns)
        result[special[kinds == Mark.ONES.value]] = 0xFF
        return result

    def _words(self, mark: Mark, words: Words, at: Indexes, columns: Columns | None) -> Words:
        survey = self._scrubber.survey
        if mark is Mark.TIME or not columns:
            return survey.times(words)
        if mark is Mark.ID:
            return np.where((columns.owners_of(words) >= 0) | (words == 0), words, ~np.uint64(0))
        result = survey.addresses(words)
        if mark is Mark.IP:
            lost = np.flatnonzero(result == 0)
            modes = columns.misc[columns.starts.searchsorted(at[lost]) - 1] & MISC_CPUMODE_MASK
            # A 32-bit kernel starts at 2 GiB or above, and a sample can skid into it.
            low = (words[lost] >> np.uint64(31) != 1) & (words[lost] < 1 << 48)
            same = lost[np.isin(modes, USER_MODES) & low]
            result[same] = words[same]
        elif RecordType.CALLCHAIN_DEFERRED in survey.types:
            cookies = np.flatnonzero((words[:-1] == _DEFERRED) & (np.diff(at) == 8)) + 1
            result[cookies] = words[cookies]
        return result

    def _fit(self, columns: Columns) -> Iterator[tuple[_Fitted, Indexes]]:
        """Stencils, and the records that each fits. Only one record of a kind is decoded."""
        shapes: list[object] = [None, Unterminated]
        which = np.zeros(len(columns.starts), np.uint64)
        for shape, samples, others in columns.groups:
            which[samples] = which[others] = len(shapes)
            shapes.append(shape)
        rows, texts = columns.texts
        which[rows[np.array([0 not in text for text in texts], bool)]] = 1
        keys = which << np.uint64(48) | columns.types.astype(np.uint64) << np.uint64(16)
        keys |= columns.sizes.astype(np.uint64)
        order = keys.argsort()
        keys, starts = keys[order], columns.starts[order]
        firsts = np.flatnonzero(np.concatenate(([True], keys[1:] != keys[:-1])))
        ends = [*firsts[1:].tolist(), len(keys)]
        if self._remembered > _MOST_REMEMBERED:
            self._known, self._remembered = {}, 0
        for key, first, end in zip(keys[firsts].tolist(), firsts.tolist(), ends, strict=True):
            kind = shapes[key >> 48], key & (1 << 48) - 1, bool(columns.batch.events.shapes)
            yield from self._fit_alike(columns, self._known.setdefault(kind, []), starts[first:end])

    def _fit_alike(
        self, columns: Columns, known: list[_Fitted], starts: Indexes
    ) -> Iterator[tuple[_Fitted, Indexes]]:
        batch, tried = columns.batch, 0
        while len(starts):
            if tried == len(known):
                known.append(self._fitted(batch[int(batch.starts.searchsorted(starts[0]))], batch))
            fitted, tried = known[tried], tried + 1
            fits = np.ones(len(starts), bool)
            for at, value in fitted.conditions:
                fits &= _at_every_byte(batch.data, value.dtype)[starts + at] == value
            if fits.all():
                yield fitted, starts
                break
            yield fitted, starts[fits]
            starts = starts[~fits]
        del known[_MOST_ALIKE:]

    def _fitted(self, record: Record, batch: Batch) -> _Fitted:
        stencil = self._stencil(record, batch)
        conditions = [
            (start, np.frombuffer(raw, f"u{len(raw)}" if len(raw) in (2, 4, 8) else f"S{len(raw)}"))
            for start, end in stencil.conditions
            if (raw := record.raw[start:end])
        ]
        self._remembered += 2 * record.size + 256 * (4 + len(conditions))
        return _Fitted(stencil, np.frombuffer(stencil.marks, f"V{record.size}"), conditions)

    def _stencil(self, record: Record, batch: Batch) -> Stencil:
        if record.type not in TYPE_NAMES:
            stencil = Stencil(bytearray(record.size))
            stencil.mark(0, 4, Mark.KEEP if record.type <= LARGEST_TYPE else Mark.ONES)
            stencil.mark(6, RECORD_HEADER_SIZE, Mark.KEEP)
            return stencil
        problem = record.decoded.problem
        spans = [
            span._replace(name="scale") if isinstance(span.value, float) else span
            for span in record.spans()
            if span.start >= RECORD_HEADER_SIZE
        ]
        fields = {**allowed.RECORDS.get(record.type, {}), **allowed.TRAILER}
        sound = not problem and self._spare_is_expected(record)
        stencil = self._scrubber.stencil(record.name, record.size, spans, fields, sound=sound)
        if problem:
            body = [span for span in spans if not span.name.startswith("sample_id")]
            trailer = (span.start for span in spans if span.name.startswith("sample_id"))
            _keep_broken(stencil, body, RECORD_HEADER_SIZE, min(trailer, default=record.size))
            whole = isinstance(problem, Unterminated)
            stencil.conditions.append((0, record.size) if whole else (problem.at, problem.at + 8))
        if not sound and record.type <= LAST_KERNEL_TYPE and batch.events.shapes:
            from_start, from_end = batch.events.shapes[0].id_places
            at = from_start if record.type == RecordType.SAMPLE else record.size - from_end
            if RECORD_HEADER_SIZE <= at <= record.size - 8:
                stencil.mark(at, at + 8, Mark.ZERO)
                stencil.marks[at] = Mark.ID
        if record.type != RecordType.SAMPLE:
            stencil.conditions.append((4, 6))
        if record.type == RecordType.MMAP2:
            stencil.conditions.append((PROT_AT, PROT_AT + 2))
        stencil.mark(0, RECORD_HEADER_SIZE, Mark.KEEP)
        return stencil

    def _spare_is_expected(self, record: Record) -> bool:
        """The kernel's records have no bytes to spare, so any show that the layout is another."""
        if not record.spare or record.type > LAST_KERNEL_TYPE:
            return True
        stack_id = record.spare == 8 and "hiperf_stack_table" in self._features
        return record.type == RecordType.SAMPLE and (stack_id or record.open_ended)


def _keep_broken(stencil: Stencil, spans: list[Span], start: int, end: int) -> None:
    """Fill what could not be decoded with ones, which make no count that fits and no NUL."""
    if spans:
        last = spans[-1]
        start = last.start if last.name == "stack_user.dyn_size" else last.end
    stencil.mark(start, end, Mark.ONES)


def _at_every_byte(data: memoryview, type: str | np.dtype[Any]) -> NDArray[Any]:
    """An array whose entry `n` is the value that starts at byte `n`."""
    count = max(len(data) - np.dtype(type).itemsize + 1, 0)
    return np.ndarray((count,), type, data, strides=(1,))
