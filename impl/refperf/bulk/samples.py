"""Decoding many samples of one event at once. `refperf.reader.samples` does one at a time."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from refperf.abi import ReadFormat, SampleType
from refperf.bulk.arrays import Array, Pieces, everywhere, spread
from refperf.reader.attr import Attr
from refperf.reader.framing import HEADER_SIZE
from refperf.reader.samples import BRANCH_COUNTERS, BRANCH_HW_INDEX, REGS_ABI_SIMD, SAMPLE_HEAD

_MAX_COUNT = 1 << 16
"""More than any record holds. Counts are capped at it so that products cannot overflow."""

_TRAILING_WORDS = (
    SampleType.PHYS_ADDR | SampleType.CGROUP | SampleType.DATA_PAGE_SIZE | SampleType.CODE_PAGE_SIZE
)


class BadRow(Exception):
    """One of the samples is damaged. With no `cause`, the reader can say what is wrong."""

    def __init__(self, row: int, cause: str = "") -> None:
        self.row = row
        self.cause = cause


def require(holds: Array, cause: str = "") -> None:
    if not holds.all():
        raise BadRow(int(holds.argmin()), cause)


class Counters(NamedTuple):
    """The values that samples read, one row for each."""

    samples: Array
    ids: Array
    values: Array


@dataclass
class Samples:
    words: dict[str, Array]
    """The integer fields, by the reader's names."""
    callchain: Pieces
    raw: Pieces
    counters: Counters | None = None

    def __len__(self) -> int:
        return len(self.raw.sizes)

    def word(self, name: str) -> Array:
        """Zeros for a field that the samples lack."""
        return self.words[name] if name in self.words else np.zeros(len(self), np.uint32)

    def select(self, rows: Array) -> "Samples":
        words = {name: values[rows] for name, values in self.words.items()}
        return Samples(words, self.callchain.select(rows), self.raw.select(rows))


class _Cursors:
    """A position in each record."""

    def __init__(self, records: Pieces, prefix: str) -> None:
        self.data = records.data
        self.prefix = prefix
        self.at = records.starts + HEADER_SIZE
        self._ends = records.starts + records.sizes

    def skip(self, sizes: Array | int) -> Array:
        starts = self.at
        self.at = starts + sizes
        require(self.at <= self._ends)
        return starts

    def integer(self, code: str) -> Array:
        dtype = np.dtype(self.prefix + code)
        values: Array = everywhere(self.data, dtype)[self.skip(dtype.itemsize)]
        return values

    def count(self, code: str = "Q") -> Array:
        return np.minimum(self.integer(code), _MAX_COUNT).astype(np.int64)

    def count_where(self, present: Array) -> Array:
        """A count that only some of the records have, and 0 for the others."""
        starts = self.skip(8 * present)[present]
        counts = np.zeros(len(present), np.int64)
        counts[present] = np.minimum(everywhere(self.data, self.prefix + "Q")[starts], _MAX_COUNT)
        return counts

    def pieces(self, sizes: Array) -> Pieces:
        return Pieces(self.data, self.skip(sizes), sizes)


def decode_samples(records: Pieces, attr: Attr, prefix: str) -> Samples:
    """Keeps the fields that are converted, and checks that the others fit in their records."""
    cursors = _Cursors(records, prefix)
    has = SampleType(attr["sample_type"] & sum(SampleType)).__contains__
    nothing = Pieces.empty(len(records.sizes))
    samples = Samples({}, nothing, nothing)
    if (head := _head(attr["sample_type"], prefix)).itemsize:
        heads = everywhere(records.data, f"V{head.itemsize}")[cursors.skip(head.itemsize)].view(
            head
        )
        samples.words = {name: heads[name] for name in head.names or () if name != "padding"}
    if "identifier" in samples.words:
        samples.words.setdefault("id", samples.words["identifier"])
    if has(SampleType.READ):
        samples.counters = _counters(cursors, attr["read_format"])
    if has(SampleType.CALLCHAIN):
        samples.callchain = cursors.pieces(8 * cursors.count())
    if has(SampleType.RAW):
        samples.raw = cursors.pieces(cursors.count("I"))
    if has(SampleType.BRANCH_STACK):
        _skip_branches(cursors, attr["branch_sample_type"])
    if has(SampleType.REGS_USER):
        _skip_registers(cursors, attr["sample_regs_user"])
    if has(SampleType.STACK_USER):
        sizes = cursors.pieces(cursors.count()).sizes
        require(cursors.count_where(sizes > 0) <= sizes)
    if has(SampleType.WEIGHT) or has(SampleType.WEIGHT_STRUCT):
        samples.words["weight"] = cursors.integer("Q")
    if has(SampleType.DATA_SRC):
        samples.words["data_src"] = cursors.integer("Q")
    if has(SampleType.TRANSACTION):
        samples.words["transaction"] = cursors.integer("Q")
    if has(SampleType.REGS_INTR):
        _skip_registers(cursors, attr["sample_regs_intr"])
    cursors.skip(8 * (attr["sample_type"] & _TRAILING_WORDS).bit_count())
    if has(SampleType.AUX):
        cursors.skip(cursors.count())
    return samples


@cache
def _head(sample_type: int, prefix: str) -> np.dtype[np.void]:
    """The fields before the first of variable size, to be fetched in one piece."""
    specs = (spec for bit, spec in SAMPLE_HEAD.items() if sample_type & int(bit))
    items = (item.rpartition(":") for spec in specs for item in spec.split())
    return np.dtype(
        [(name, prefix + code) if name else ("padding", "V4") for name, _, code in items]
    )


def _counters(cursors: _Cursors, read_format: int) -> Counters | None:
    """None without ids, since a value then belongs to no event."""
    times = ReadFormat.TOTAL_TIME_ENABLED | ReadFormat.TOTAL_TIME_RUNNING
    times_size = 8 * (read_format & times).bit_count()
    value_size = 8 + 8 * (read_format & (ReadFormat.ID | ReadFormat.LOST)).bit_count()
    if read_format & ReadFormat.GROUP:
        counts = cursors.count()
        cursors.skip(times_size)
        values_at = spread(cursors.skip(counts * value_size), counts, value_size)
        ids_at = values_at + 8
    else:
        values_at = cursors.skip(value_size + times_size)
        counts = np.ones_like(values_at)
        ids_at = values_at + 8 + times_size
    if not read_format & ReadFormat.ID:
        return None
    words = everywhere(cursors.data, cursors.prefix + "Q")
    return Counters(np.repeat(np.arange(len(counts)), counts), words[ids_at], words[values_at])


def _skip_branches(cursors: _Cursors, branch_sample_type: int) -> None:
    entry_size = 32 if branch_sample_type & BRANCH_COUNTERS else 24
    cursors.skip(cursors.count() * entry_size + (8 if branch_sample_type & BRANCH_HW_INDEX else 0))


def _skip_registers(cursors: _Cursors, mask: int) -> None:
    abi = cursors.integer("Q")
    cursors.skip((abi != 0) * 8 * mask.bit_count())
    if (simd := abi & REGS_ABI_SIMD != 0).any():
        vectors, vector_words, predicates, predicate_words = (
            cursors.count_where(simd) for _ in range(4)
        )
        cursors.skip(8 * (vectors * vector_words + predicates * predicate_words))
