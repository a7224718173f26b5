"""A batch as numpy columns, so that rules can judge millions of records without decoding each.

`Record` stays the authority on what a record holds: the columns only pick out which ones to ask.
"""

from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from perfconform.perfdata.chains import Indexes
from perfconform.perfdata.constants import (
    BRANCH_COUNTERS,
    BRANCH_HW_INDEX,
    LAST_KERNEL_TYPE,
    MISC_MMAP_BUILD_ID,
    RECORD_HEADER_SIZE,
    REGS_ABI_SIMD,
    ReadFormat,
    RecordType,
)
from perfconform.perfdata.fields import STRUCT_PREFIX
from perfconform.perfdata.layouts import PROT_AT, TEXT_STARTS
from perfconform.perfdata.rows import Mask, Texts, Words, changes
from perfconform.perfdata.sample import Shape, counter_parts
from perfconform.perfdata.walk import Batch

TOO_LONG = 1 << 17
"""Counts are clipped to this: it overruns any record, and cannot overflow a sum."""

_TEXT_STARTS = np.array([TEXT_STARTS.get(type, 0) for type in range(LAST_KERNEL_TYPE + 1)])


class Columns:
    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.starts = batch.starts
        self._prefix = STRUCT_PREFIX[batch.order]
        headers = self._numbers("<u8", self.starts)
        self.types = headers.view(self._prefix + "u4")[::2].astype(np.uint32)
        self.misc = headers.view(self._prefix + "u2")[2::4]
        self.sizes = headers.view(self._prefix + "u2")[3::4].astype(np.intp)
        self.samples: Mask = self.types == RecordType.SAMPLE.value
        self.kernel: Mask = (self.types > 0) & (self.types <= LAST_KERNEL_TYPE)
        """Records of a kernel type that this reader knows, samples included."""
        self._not_samples = np.flatnonzero(~self.samples)

    @cached_property
    def counts(self) -> dict[int, int]:
        types, counts = np.unique(self.types[self._not_samples], return_counts=True)
        found = dict(zip(types.tolist(), counts.tolist(), strict=True))
        if samples := int(np.count_nonzero(self.samples)):
            found[RecordType.SAMPLE.value] = samples
        return found

    def words(self, at: Indexes, bits: int = 64) -> Words:
        """The numbers at these offsets in the batch. One that is out of range gives any value."""
        return self._numbers(f"{self._prefix}u{bits // 8}", at).astype(np.uint64, copy=False)

    @cached_property
    def ids(self) -> tuple[Words, Mask]:
        """Each record's id, read where the first attribute keeps it, and whether it has one."""
        shapes = self.batch.events.shapes
        from_start, from_end = shapes[0].id_places if shapes else (0, 0)
        if not from_start and not from_end:
            return np.zeros(len(self.starts), np.uint64), np.zeros(len(self.starts), bool)
        at = np.where(self.samples, from_start, self.sizes - from_end if from_end else 0)
        present = self.kernel & (at >= RECORD_HEADER_SIZE) & (at + 8 <= self.sizes)
        return self.words(self.starts + at), present

    @cached_property
    def owners(self) -> Indexes:
        """The index of the attribute that lists each record's id, or -1."""
        ids, present = self.ids
        return self.owners_of(ids) if present.any() else np.full(len(ids), -1)

    def owners_of(self, ids: Words) -> Indexes:
        # Ids come in long stretches, one for each ring buffer, so look up only where they change.
        starts = changes(ids)
        owners = map(self.batch.events.index_of_id.get, ids[starts].tolist(), repeat(-1))
        return np.repeat(np.fromiter(owners, np.intp), np.diff(starts, append=len(ids)))

    @cached_property
    def groups(self) -> list[tuple[Shape, Indexes, Indexes]]:
        """Each shape, its samples and its other kernel records, as `EventTable` assigns them."""
        shapes = self.batch.events.shapes
        if not shapes:
            return []
        if len(shapes) == 1:
            members = {shapes[0]: self.kernel}
        else:
            ids, present = self.ids
            index = np.where(present & ((self.owners >= 0) | (ids != 0)), self.owners, 0)
            used = np.flatnonzero(np.bincount(index[self.kernel & (index >= 0)])).tolist()
            members = {}
            for shape in dict.fromkeys(shapes[number] for number in used):
                # The extra entry is the one that -1, for no attribute, selects.
                has_shape = np.zeros(len(shapes) + 1, bool)
                has_shape[[number for number in used if shapes[number] is shape]] = True
                members[shape] = self.kernel & has_shape[index]
        return [
            (shape, np.flatnonzero(mask & self.samples), np.flatnonzero(mask & ~self.samples))
            for shape, mask in members.items()
        ]

    @cached_property
    def others(self) -> Indexes:
        """The kernel's records that are not samples."""
        return self._not_samples[self.kernel[self._not_samples]]

    @cached_property
    def body_sizes(self) -> Indexes:
        """What is left of each of `others` without its header and trailer. It may be negative."""
        shapes = self.batch.events.shapes
        trailers = np.full(len(self.starts), shapes[0].trailer_size if shapes else 0)
        for shape, _, others in self.groups:
            trailers[others] = shape.trailer_size
        sizes: Indexes = (self.sizes - trailers)[self.others] - RECORD_HEADER_SIZE
        return sizes

    @cached_property
    def lack_prot(self) -> Mask:
        """Which of `others` are MMAP2 records of the first layout, as `Record.lacks_prot` tells."""
        rows = self.others
        which: Mask = self.types[rows] == RecordType.MMAP2.value
        if which.any():
            first, second = (self.words(self.starts[rows] + PROT_AT + n, 8) for n in (0, 1))
            which &= (self.misc[rows] & MISC_MMAP_BUILD_ID == 0) & (self.sizes[rows] > PROT_AT + 1)
            which &= ((first == ord("/")) | (first == ord("["))) & (second >= ord(" "))
        return which

    @cached_property
    def times(self) -> tuple[Words, Mask]:
        return self.column("time")

    @cached_property
    def texts(self) -> Texts:
        """The strings that records end with, where they have room for one."""
        skips = _TEXT_STARTS[self.types[self.others]] - 8 * self.lack_prot
        which = (skips > 0) & (self.body_sizes >= skips) & bool(self.batch.events.shapes)
        rows, skips = self.others[which], skips[which]
        starts = self.starts[rows] + RECORD_HEADER_SIZE + skips
        return Texts(self.batch.data, rows, starts, self.body_sizes[which] - skips)

    def column(self, name: str, bits: int = 64) -> tuple[Words, Mask]:
        """A field of each record's sample or trailer, or 0, and whether the record has it."""
        at = np.zeros(len(self.starts), np.intp)
        for shape, samples, others in self.groups:
            if offset := shape.from_start.get(name):
                at[samples] = offset
            if back := shape.from_end.get(name):
                whole = others[self.sizes[others] >= RECORD_HEADER_SIZE + shape.trailer_size]
                at[whole] = self.sizes[whole] - back
        present = (at != 0) & (at + 8 <= self.sizes)
        return self.words(self.starts + at, bits) * present, present

    def selects(self, *names: str) -> bool:
        """Whether the attribute of any of these records selects all of these fields."""
        return any(shape.sample.keys() >= set(names) for shape, _, _ in self.groups)

    def counter_ids(self, shape: Shape, samples: Indexes) -> tuple[Indexes, Words]:
        """The id beside each counter value in the sound ones of these samples, and its sample."""
        times, each = counter_parts(shape.read_format)
        if "values" not in shape.sample or "id" not in each:
            return samples[:0], np.empty(0, np.uint64)
        samples = samples[self.spare(shape, samples) >= 0]
        at = self.starts[samples] + shape.from_start["values"]
        if not shape.read_format & ReadFormat.GROUP:
            return samples, self.words(at + 8 * (1 + len(times)))
        counts = self.counts_at(at)
        index = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        firsts = np.repeat(at + 8 * (2 + len(times)), counts)
        return np.repeat(samples, counts), self.words(firsts + 8 * (1 + len(each)) * index)

    def rows(self, *types: int) -> Indexes:
        """The records of these types."""
        wanted = [int(type) for type in types if type in self.counts]
        if not wanted:
            return np.empty(0, np.intp)
        rows = np.arange(len(self.types)) if RecordType.SAMPLE in wanted else self._not_samples
        matches: Mask = np.logical_or.reduce(self.types[rows] == np.array(wanted)[:, np.newaxis])
        return rows[matches]

    def spare(self, shape: Shape, samples: Indexes) -> Indexes:
        """How many bytes each sample has after its fields. Negative if they do not fit."""
        at = self.starts.take(samples)
        after, fixed = self._past_fields(shape, at, None)
        return at + self.sizes.take(samples) - fixed - after

    def start_of(self, field: str, shape: Shape, samples: Indexes) -> Indexes:
        """Where a field of each of these sound samples is in the batch."""
        after, fixed = self._past_fields(shape, self.starts.take(samples), field)
        return after + fixed

    def _past_fields(self, shape: Shape, at: Indexes, until: str | None) -> tuple[Indexes, int]:
        """Where the last variable field before `until` ends, and how many bytes follow it."""
        fixed = RECORD_HEADER_SIZE
        for name, kind in shape.sample.items():
            if name == until:
                break
            if kind.fixed:
                fixed += kind.least
            else:
                at = at + fixed
                at, fixed = at + self._length(name, shape, at), 0
        return at, fixed

    def _length(self, name: str, shape: Shape, at: Indexes) -> Indexes:
        """How many bytes a variable field takes in each sample."""
        first = self.counts_at(at, 32 if name == "raw" else 64)
        match name:
            case "values":
                times, each = counter_parts(shape.read_format)
                return 8 * (1 + len(times)) + 8 * (1 + len(each)) * first
            case "callchain":
                return 8 + 8 * first
            case "raw":
                return 4 + first
            case "branch_stack":
                index = 8 if shape.branch_sample_type & BRANCH_HW_INDEX else 0
                entry = 32 if shape.branch_sample_type & BRANCH_COUNTERS else 24
                return 8 + index + entry * first
            case "stack_user":
                overfull = self.counts_at(at + 8 + first) > first
                return np.where(first == 0, 8, 16 + first + TOO_LONG * overfull)
            case "aux":
                return 8 + first
        length: Indexes = 8 + 8 * shape.registers[name] * (first != 0)
        simd = (self.words(at) & np.uint64(REGS_ABI_SIMD)) != 0
        if simd.any():
            vectors, each_vector, predicates, each_predicate = (
                self.counts_at(at + length + 8 * word) for word in range(4)
            )
            length += simd * (32 + 8 * (vectors * each_vector + predicates * each_predicate))
        return length

    def counts_at(self, at: Indexes, bits: int = 64) -> Indexes:
        return np.minimum(self.words(at, bits), np.uint64(TOO_LONG)).astype(np.intp)

    def _numbers(self, code: str, at: Indexes) -> NDArray[Any]:
        data, width = self.batch.data, np.dtype(code).itemsize
        aligned = np.frombuffer(data, code, len(data) // width)
        if aligned.flags.aligned and not np.bitwise_or.reduce(at, axis=None) % width:
            return aligned.take(at >> width.bit_length() - 1, mode="clip")
        last = len(data) - width
        at_every_byte: NDArray[Any] = np.ndarray((last + 1,), code, data, strides=(1,))
        return at_every_byte[np.clip(at, 0, last)]
