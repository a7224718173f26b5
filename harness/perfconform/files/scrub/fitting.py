"""Finding the stencil for each record of a batch, while decoding only one of each kind."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfconform.files.scrub import allowed
from perfconform.files.scrub.stencil import Mark, Scrubber, Stencil
from perfconform.perfdata import Feature, Record, RecordType
from perfconform.perfdata.chains import Indexes
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.constants import (
    LAST_KERNEL_TYPE,
    RECORD_HEADER_SIZE,
    TYPE_NAMES,
    TYPE_TRACEPOINT,
)
from perfconform.perfdata.fields import Unterminated
from perfconform.perfdata.layouts import PROT_AT
from perfconform.perfdata.rows import values_in
from perfconform.perfdata.walk import Batch

LARGEST_TYPE = 0xFFFF
"""A larger one is more likely to be data that was taken for a header."""

_MOST_ALIKE = 64
_MOST_REMEMBERED = 16 << 20


class Fitted(NamedTuple):
    """A stencil, in the form that is laid over many records at once."""

    stencil: Stencil
    marks: NDArray[np.void]
    conditions: list[tuple[int, NDArray[Any]]]
    aligned: bool
    """Whether only aligned words have a mark other than ZERO and KEEP."""


class Fitter:
    def __init__(self, scrubber: Scrubber, features: Mapping[str, Feature]) -> None:
        self._scrubber = scrubber
        self._features = features
        self._known: dict[tuple[object, ...], list[Fitted]] = {}
        self._remembered = 0

    def fit(self, columns: Columns) -> Iterator[tuple[Fitted, Indexes]]:
        """Stencils, and the records that each fits."""
        shapes: list[object] = [None, Unterminated]
        which = np.zeros(len(columns.starts), np.uint64)
        for shape, samples, others in columns.groups:
            which[samples] = which[others] = len(shapes)
            shapes.append(shape)
        which[columns.texts.rows[~columns.texts.terminated]] = 1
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
        self, columns: Columns, known: list[Fitted], starts: Indexes
    ) -> Iterator[tuple[Fitted, Indexes]]:
        batch, tried = columns.batch, 0
        while len(starts):
            if tried == len(known):
                known.append(self._fitted(batch[int(batch.starts.searchsorted(starts[0]))], batch))
            fitted, tried = known[tried], tried + 1
            fits = np.ones(len(starts), bool)
            for at, value in fitted.conditions:
                fits &= values_in(batch.data, value.dtype)[starts + at] == value
            if fits.all():
                yield fitted, starts
                break
            yield fitted, starts[fits]
            starts = starts[~fits]
        del known[_MOST_ALIKE:]

    def _fitted(self, record: Record, batch: Batch) -> Fitted:
        stencil = self._stencil(record, batch)
        conditions = [
            (start, np.frombuffer(raw, f"u{len(raw)}" if len(raw) in (2, 4, 8) else f"S{len(raw)}"))
            for start, end in stencil.conditions
            if (raw := record.raw[start:end])
        ]
        self._remembered += 2 * record.size + 256 * (4 + len(conditions))
        marks = np.frombuffer(stencil.marks, np.uint8)
        words = np.flatnonzero((marks != Mark.ZERO.value) & (marks != Mark.KEEP.value))
        aligned = Mark.ONES not in stencil.marks and not (words % 8).any()
        return Fitted(stencil, marks.view(f"V{record.size}"), conditions, aligned)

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
            stencil.keep_broken(body, RECORD_HEADER_SIZE, min(trailer, default=record.size))
            whole = isinstance(problem, Unterminated)
            stencil.conditions.append((0, record.size) if whole else (problem.at, problem.at + 8))
        if not sound and record.type <= LAST_KERNEL_TYPE and batch.events.shapes:
            from_start, from_end = batch.events.shapes[0].id_places
            at = from_start if record.type == RecordType.SAMPLE else record.size - from_end
            if RECORD_HEADER_SIZE <= at <= record.size - 8:
                stencil.mark(at, at + 8, Mark.ZERO)
                stencil.marks[at] = Mark.ID
        if sound and (id_at := _tracepoint_id_at(record)):
            stencil.mark(id_at, id_at + 2, Mark.KEEP)
            stencil.conditions.append((id_at, id_at + 2))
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


def _tracepoint_id_at(record: Record) -> int | None:
    """Raw data starts with the tracepoint's id, which the attribute has anyway and perf wants."""
    attribute, start = record.attribute, record.fields.get("raw", b"")[:2]
    if attribute and attribute["type"] == TYPE_TRACEPOINT and len(start) == 2:
        same = int.from_bytes(start, record.byte_order) == attribute["config"]
        return record.span("raw.data").start if same else None
    return None
