"""Reading and copying many unaligned pieces of a byte buffer at once."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
_GOLDEN_RATIO = np.uint64(0x9E37_79B9_7F4A_7C15)


class Pieces(NamedTuple):
    """One range of `data` for each row."""

    data: Array
    starts: Array
    sizes: Array

    @classmethod
    def packed(cls, data: Array, sizes: Array) -> "Pieces":
        return cls(data, starts_of(sizes), sizes)

    @classmethod
    def of(cls, items: Sequence[bytes]) -> "Pieces":
        sizes = np.fromiter(map(len, items), np.int64, len(items))
        return cls.packed(np.frombuffer(b"".join(items), np.uint8), sizes)

    @classmethod
    def empty(cls, rows: int) -> "Pieces":
        return cls.packed(np.zeros(0, np.uint8), np.zeros(rows, np.int64))

    def select(self, rows: Array) -> "Pieces":
        return Pieces(self.data, self.starts[rows], self.sizes[rows])

    def copy_to(self, target: Array, starts: Array) -> None:
        """Pieces of one size are items of one type, so each size takes one indexed copy."""
        for size, rows in groups(self.sizes):
            if size:
                item = f"V{size}"
                everywhere(target, item)[starts[rows]] = everywhere(self.data, item)[
                    self.starts[rows]
                ]

    def joined(self) -> Array:
        target = np.empty(int(self.sizes.sum()), np.uint8)
        self.copy_to(target, starts_of(self.sizes))
        return target


def everywhere(data: Array, dtype: DTypeLike) -> Array:
    """A view whose item `i` is the value of that type at byte `i`."""
    count = max(len(data) - np.dtype(dtype).itemsize + 1, 0)
    return np.ndarray((count,), dtype, data, strides=(1,))


def starts_of(sizes: Array) -> Array:
    """Where pieces of these sizes start when they are laid end to end."""
    starts: Array = np.cumsum(sizes, dtype=np.int64) - sizes
    return starts


def spread(starts: Array, counts: Array, step: int) -> Array:
    """The offset of every element of arrays with these starts and lengths."""
    positions = np.arange(counts.sum()) * step
    offsets: Array = np.repeat(starts - starts_of(counts) * step, counts) + positions
    return offsets


def among(values: Array, wanted: Iterable[int]) -> Array:
    """`np.isin` for a few numbers, which takes a fraction of its time."""
    found = np.zeros(len(values), bool)
    for each in wanted:
        found |= values == int(each)
    return found


def distinct(columns: Sequence[Array]) -> tuple[Array, Array]:
    """A row for each combination of values, and for every row the index of its combination.

    Rows are sorted by a hash, so once in a long while one combination has two rows.
    """
    count = len(columns[0])
    columns = [column for column in columns if np.any(column != column[:1])]
    hashes = np.zeros(count, np.uint64)
    for column in columns:
        hashes = ((hashes ^ hashes >> np.uint64(29)) + column.astype(np.uint64)) * _GOLDEN_RATIO
    # With each row's number in its hash, a plain sort does what argsort does, in a third the time.
    low = np.uint64((1 << count.bit_length()) - 1)
    order = (np.sort(hashes & ~low | np.arange(count, dtype=np.uint64)) & low).astype(np.int64)
    is_new = np.arange(count) == 0
    for column in columns:
        ordered = column[order]
        is_new[1:] |= ordered[1:] != ordered[:-1]
    numbers = np.empty(len(order), np.int64)
    numbers[order] = np.cumsum(is_new) - 1
    return order[is_new], numbers


def groups(keys: Array) -> Iterator[tuple[int, Array]]:
    """Each distinct key, with the ascending positions that hold it."""
    if not len(keys):
        return
    keys = np.ascontiguousarray(keys)
    least, most = keys.min(), keys.max()
    if least == most:
        yield int(least), np.arange(len(keys))
        return
    # numpy's stable sort is a radix sort for 16-bit keys.
    small = int(most) - int(least) <= 0xFFFF
    order = np.argsort((keys - least).astype(np.uint16) if small else keys, kind="stable")
    ordered = keys[order]
    firsts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    ends = [*firsts[1:].tolist(), len(keys)]
    for key, first, end in zip(ordered[firsts].tolist(), firsts.tolist(), ends, strict=True):
        yield key, order[first:end]
