"""A run of samples whose columns are views of arrays, so that numpy can work on them."""

from collections.abc import Iterable

import numpy as np

from refperf.reader.ordered import SECOND, SampleRun

FEWEST = 64
"""With fewer samples, the calls to numpy take longer than a loop."""


class ArrayRun(SampleRun):
    __slots__ = ()

    def distinct_sites(self) -> Iterable[int]:
        if (count := len(self.site_numbers)) < FEWEST:
            return super().distinct_sites()
        numbers, rows = np.asarray(self.site_numbers), np.arange(count)
        first_rows = np.empty(len(self.sites), np.int64)
        first_rows[numbers] = count
        np.minimum.at(first_rows, numbers, rows)
        distinct: list[int] = numbers[first_rows[numbers] == rows].tolist()
        return distinct

    def totals(self) -> Iterable[tuple[int, int, int]]:
        if len(self.periods) < FEWEST:
            return super().totals()
        numbers, periods = np.asarray(self.site_numbers), np.asarray(self.periods)
        if int(periods.max()) * len(periods) >> 64:  # a sum could wrap around
            return super().totals()
        order = np.argsort(numbers)
        numbers = numbers[order]
        firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
        counts = np.diff(firsts, append=len(numbers))
        sums = np.add.reduceat(periods[order], firsts)
        return zip(numbers[firsts].tolist(), counts.tolist(), sums.tolist(), strict=True)

    def stamps(self, tick: int) -> list[int]:
        if len(self.times) < FEWEST:
            return super().stamps(tick)
        seconds, rest = np.divmod(np.asarray(self.times), np.uint64(SECOND))
        columns = seconds, rest // np.uint64(tick), np.asarray(self.periods)
        stamps: list[int] = np.column_stack(columns).ravel().tolist()
        return stamps
