"""Values that own ranges of addresses: the mappings of a process, the symbols of a file."""

from bisect import bisect_left, bisect_right
from typing import Generic, Self, TypeVar

T = TypeVar("T")


class Ranges(Generic[T]):
    """As with mmap(2), a new range replaces the parts of older ones that it covers."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._ends: list[int] = []
        self.values: list[T] = []

    def add(self, start: int, end: int, value: T) -> None:
        if end <= start:
            return
        first = bisect_right(self._ends, start)
        after = bisect_left(self._starts, end)
        pieces = [(start, end, value)]
        if first < after:
            if self._starts[first] < start:
                pieces.insert(0, (self._starts[first], start, self.values[first]))
            if self._ends[after - 1] > end:
                pieces.append((end, self._ends[after - 1], self.values[after - 1]))
        where = slice(first, after)
        self._starts[where], self._ends[where], self.values[where] = zip(*pieces, strict=True)

    def find(self, address: int) -> T | None:
        index = bisect_right(self._starts, address) - 1
        return self.values[index] if index >= 0 and address < self._ends[index] else None

    def copy(self) -> Self:
        copy = type(self)()
        copy._starts, copy._ends, copy.values = self._starts[:], self._ends[:], self.values[:]
        return copy
