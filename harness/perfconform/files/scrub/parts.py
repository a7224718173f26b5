"""Scrubbing an attribute, a feature or a batch of records. Each keeps its size."""

from collections.abc import Mapping

import numpy as np

from perfconform.files.scrub import allowed
from perfconform.files.scrub.allowed import Treatment
from perfconform.files.scrub.fitting import Fitter
from perfconform.files.scrub.stencil import Bytes, Mark, Scrubber, Stencil
from perfconform.files.scrub.survey import USER_MODES
from perfconform.perfdata import Feature, RecordType
from perfconform.perfdata.chains import Indexes
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.constants import MISC_CPUMODE_MASK
from perfconform.perfdata.features import BITS, name_of
from perfconform.perfdata.fields import STRUCT_PREFIX, Span
from perfconform.perfdata.framing import holds_payload
from perfconform.perfdata.rows import Words, values_in
from perfconform.perfdata.walk import Batch

_DEFERRED = 2**64 - 640
"""In a call chain, a cookie follows this, by which the rest is found."""
_SHORTEST_TEXT = 8
_BARE_STRINGS = "tracing_data", "build_id"
"""The features whose strings have no length before them."""


class Parts:
    def __init__(self, scrubber: Scrubber, features: Mapping[str, Feature], damaged: bool) -> None:
        """In a file that is `damaged`, any bytes may have been taken for a field that is kept."""
        self._scrubber = scrubber
        self._damaged = damaged
        self._features = features
        self._word = STRUCT_PREFIX[scrubber.order] + "u8"
        self._fitter = Fitter(scrubber, features)

    def attribute(self, raw: bytes) -> bytes:
        whole, fields = Span("attr", 0, len(raw), raw), {"attr": Treatment.ATTRIBUTE}
        return self._one(raw, self._scrubber.stencil("", len(raw), [whole], fields, sound=True))

    def numbers(self, raw: bytes, *, in_place: bool = False) -> bytes:
        """Offsets, sizes or ids. Unless they are `in_place`, other data may be taken for them."""
        kept = np.frombuffer(raw, np.uint8).copy()
        _overwrite_text(kept, None)
        if not in_place:
            _overwrite_kernel_addresses(values_in(kept.data, self._word, 1 if self._damaged else 8))
        return kept.tobytes()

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
            stencil.keep_broken(spans, 0, len(raw.rstrip(b"\0")))
        return self._one(raw, stencil)

    def batch(self, batch: Batch) -> Bytes:
        columns = Columns(batch)
        marks = np.zeros(len(batch.data), np.uint8)
        replacements = []
        aligned = not np.bitwise_or.reduce(batch.starts) % 8
        for fitted, starts in self._fitter.fit(columns):
            values_in(marks.data, fitted.marks.dtype)[starts] = fitted.marks
            replacements += [(starts, *each) for each in fitted.stencil.replacements]
            aligned &= fitted.aligned
        result = self._apply(batch.data, marks, columns, 8 if aligned else 1)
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
        result = self._apply(memoryview(raw), np.frombuffer(stencil.marks, np.uint8)).data
        if self._damaged:
            _overwrite_kernel_addresses(values_in(result, self._word))
        for start, end, replace in stencil.replacements:
            result[start:end] = replace(raw, start, end)
        return bytes(result)

    def _apply(
        self, data: memoryview, marks: Bytes, columns: Columns | None = None, step: int = 1
    ) -> Bytes:
        """`step` is 8 if only whole, aligned words have a mark other than ZERO and KEEP."""
        result = np.frombuffer(data, np.uint8) & marks
        if self._damaged and columns:
            _overwrite_kernel_addresses(values_in(result.data, self._word, 8))
        marks = np.ascontiguousarray(marks[::step])
        before, after = values_in(data, self._word, step), values_in(result.data, self._word, step)
        for mark in Mark.ADDRESS, Mark.IP, Mark.TIME, Mark.ID:
            if len(at := np.flatnonzero(marks == mark.value)):
                words = before[at].astype(np.uint64, copy=False)
                after[at] = self._words(mark, words, at * step, columns)
        if step == 1:
            result[marks == Mark.ONES.value] = 0xFF
        _overwrite_text(result, columns.starts if columns else None)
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


def _overwrite_kernel_addresses(words: Words) -> None:
    """One starts with two to four bytes of ones, and then a set bit. A tid of -1 does not."""
    at = np.flatnonzero(words >= 0xFFFF_8000 << 32)
    tops = words[at] >> np.uint64(24)
    is_address = (tops < 0xFFFF_FF00_00) | (tops >= 0xFFFF_FF80_00) & (tops < 0xFFFF_FFFF_00)
    is_address |= (tops >= 0xFFFF_FFFF_80) & (tops < 0xFFFF_FFFF_FF)
    words[at[is_address]] = 2**64 - 1


def _overwrite_text(kept: Bytes, headers: Indexes | None) -> None:
    """No real numbers spell a run of characters, so damage must have put it among them."""
    runs = kept - np.uint8(ord(" ")) <= ord("~") - ord(" ")
    if headers is not None:
        values_in(runs.data, "u8")[headers] = 0
    for distance in 1, 2, 4:
        runs = runs[:-distance] & runs[distance:]
    if runs.any():
        starts = np.flatnonzero(runs)
        for distance in range(_SHORTEST_TEXT):
            kept[starts + distance] = 0xFF
