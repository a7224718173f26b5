"""The same part of many records as the rows of a matrix, and one number that stands for a row."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from perfconform.perfdata.chains import Indexes

Mask = NDArray[np.bool_]
Words = NDArray[np.uint64]

_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


def values_in(data: memoryview, type: str | np.dtype[Any], step: int = 1) -> NDArray[Any]:
    """An array whose entry `n` is the value that starts at byte `n * step`."""
    count = max((len(data) - np.dtype(type).itemsize) // step + 1, 0)
    return np.ndarray((count,), type, data, strides=(step,))


def byte_rows(data: memoryview, starts: Indexes, size: int) -> NDArray[np.uint8]:
    """A copy of `size` bytes from each start."""
    return values_in(data, f"V{size}")[starts].view(np.uint8).reshape(len(starts), size)


def changes(words: Words) -> Indexes:
    """Where each stretch of equal words starts."""
    return np.flatnonzero(np.concatenate(([True], words[1:] != words[:-1]))[: len(words)])


def hashed(*columns: NDArray[Any]) -> Words:
    """A 64-bit hash of each row of these columns of integers."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes = _mixed(hashes + _ODD + column.astype(np.uint64, copy=False))
    return hashes


def _mixed(words: Words) -> Words:
    """Each bit affects all others. 0 stays 0."""
    for _ in range(2):
        words = (words ^ words >> _HALF) * _ODD
    return words ^ words >> _HALF


class Texts:
    """Strings that should each end with a NUL, and be padded with zeros up to a given size."""

    def __init__(self, data: memoryview, rows: Indexes, starts: Indexes, sizes: Indexes) -> None:
        self.rows = rows
        """The record of each."""
        self._data, self._starts, self._sizes = data, starts, sizes
        self._lengths = np.zeros(len(rows), np.intp)
        self.terminated = np.zeros(len(rows), bool)
        self.stale = np.zeros(len(rows), bool)
        """Whether any byte after the first NUL is not zero."""
        for which, texts in self._by_size(np.arange(len(rows))):
            zeros = texts == 0
            self._lengths[which] = firsts = zeros.argmax(axis=1)
            ended = zeros[np.arange(len(which)), firsts]
            self.terminated[which] = ended
            self._lengths[which[~ended]] = texts.shape[1]
            # One count for them all shows that there is no zero but in the padding, as is usual.
            padding = (texts.shape[1] - firsts) * ended
            if np.count_nonzero(zeros) != padding.sum():
                self.stale[which] = zeros.sum(axis=1) != padding

    def hashes(self, chosen: Indexes) -> Words:
        """Of what the chosen ones hold before their first NUL."""
        hashes = np.zeros(len(chosen), np.uint64)
        for which, texts in self._by_size(chosen):
            count, size = texts.shape
            stale = np.flatnonzero(self.stale[chosen[which]])
            texts[stale] *= np.arange(size) < self._lengths[chosen[which[stale]], np.newaxis]
            if size % 8:
                texts = np.hstack((texts, np.zeros((count, -size % 8), np.uint8)))
            words = texts.view(np.uint64)
            hashes[which] = _mixed(words) @ (hashed(np.arange(words.shape[1])) | np.uint64(1))
        return hashes

    def _by_size(self, chosen: Indexes) -> Iterator[tuple[Indexes, NDArray[np.uint8]]]:
        """For each size but 0: where in `chosen` those of that size are, and their bytes."""
        sizes = self._sizes[chosen].astype(np.uint16)
        order = sizes.argsort(kind="stable")
        for which in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
            if len(which) and (size := int(sizes[which[0]])):
                yield which, byte_rows(self._data, self._starts[chosen[which]], size)
