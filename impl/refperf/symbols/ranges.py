"""Values that own ranges of addresses: the mappings of a process, the symbols of a file."""

from bisect import bisect_left, bisect_right
from functools import reduce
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
        if not self._ends or self._ends[-1] <= start:
            self._starts.append(start)
            self._ends.append(end)
            self.values.append(value)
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

    def under(self, newer: Self) -> Self:
        """What both make together. Neither changes."""
        both = type(self)()
        both._starts, both._ends, both.values = self._starts[:], self._ends[:], self.values[:]
        for piece in zip(newer._starts, newer._ends, newer.values, strict=True):
            both.add(*piece)
        return both


class SharedRanges(Generic[T]):
    """Ranges whose copies share all that they had in common, so that a fork costs next to nothing.

    A copy freezes the newest layer. Each frozen layer has over twice the ranges of the next, so
    there are few, and a range is merged into another layer only a few times.
    """

    def __init__(self) -> None:
        self._frozen: tuple[Ranges[T], ...] = ()
        self._own: Ranges[T] | None = None

    def add(self, start: int, end: int, value: T) -> None:
        self._own = self._own or Ranges()
        self._own.add(start, end, value)

    def find(self, address: int) -> T | None:
        for layer in self._newest_first():
            if (found := layer.find(address)) is not None:
                return found
        return None

    @property
    def values(self) -> list[T]:
        """In the order of their addresses."""
        return reduce(Ranges.under, self._newest_first()[::-1] or [Ranges()]).values

    def copy(self) -> Self:
        if newest := self._own:
            older = list(self._frozen)
            while older and len(older[0].values) <= 2 * len(newest.values):
                newest = older.pop(0).under(newest)
            self._frozen, self._own = (newest, *older), None
        copy = type(self)()
        copy._frozen = self._frozen
        return copy

    def _newest_first(self) -> tuple[Ranges[T], ...]:
        return (self._own, *self._frozen) if self._own else self._frozen
