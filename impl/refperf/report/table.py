"""A histogram as text, in perf's layout."""

from collections.abc import Sequence
from dataclasses import dataclass

from refperf.report.columns import Cell, Column, Key
from refperf.report.folded import Folded
from refperf.report.profile import Histogram, Row, Stack, Tally
from refperf.symbols.demangle import demangle
from refperf.text import printable


@dataclass(frozen=True)
class Layout:
    columns: Sequence[Column]
    children: bool = False
    show_samples: bool = False
    separator: str | None = None
    percent_limit: float = 0.0
    demangle: bool = True
    folded: Folded | None = None


class Table:
    """The hottest rows first, at most `limit` of them."""

    def __init__(self, histogram: Histogram, layout: Layout, limit: int | None = None) -> None:
        self._layout = layout
        self._total = histogram.period or 1
        ranked = sorted(histogram.rows.items(), key=self._rank)[:limit]
        ranked = [
            (key, row)
            for key, row in ranked
            if 100 * self._weight(row) / self._total >= layout.percent_limit
        ]
        self._stacks = [self._hottest_stacks(row) for _, row in ranked]
        keys = [key for key, _ in ranked] + [stack for own in self._stacks for stack, _ in own]
        names = (cell.symbol for key in keys for cell in key)
        self._readable = demangle(names) if layout.demangle else {}
        self._numbers = ["Children", "    Self"] if layout.children else ["Overhead"]
        self._numbers += ["     Samples"] * layout.show_samples
        self._titles = self._numbers + [column.title for column in layout.columns]
        self._rows = [self._figures(row) + self._names(key) for key, row in ranked]
        self._widths = [
            max(map(len, cells)) for cells in zip(self._titles, *self._rows, strict=True)
        ]

    def titles(self) -> str:
        return self._join(self._titles)

    def header(self) -> list[str]:
        if self._layout.separator:
            return [f"# {self.titles()}"]
        return [f"# {self.titles()}", f"# {self._join(['.' * n for n in self._widths])}", "#"]

    def rows(self) -> list[str]:
        """Each is followed by its call chains, if they are asked for."""
        indent = "" if self._layout.separator else "  "
        lines = []
        for cells, stacks in zip(self._rows, self._stacks, strict=True):
            lines += [indent + self._join(cells), *map(self._folded, stacks)]
        return lines

    def _folded(self, stack: tuple[Stack, Tally]) -> str:
        frames, tally = stack
        values = {
            "percent": f"{100 * tally.period / self._total:.2f}%",
            "period": tally.period,
            "count": tally.samples,
        }
        assert self._layout.folded
        return f"{values[self._layout.folded.value]} {';'.join(map(self._frame, frames))}"

    def _frame(self, frame: Cell) -> str:
        """A semicolon in a name would make two frames of it."""
        return printable(frame.shown(self._readable)).replace(";", ":")

    def _hottest_stacks(self, row: Row) -> list[tuple[Stack, Tally]]:
        folded = self._layout.folded
        if not (folded and row.stacks):
            return []
        least = self._total * folded.threshold / 100
        stacks = [(stack, tally) for stack, tally in row.stacks.items() if tally.period >= least]
        return sorted(stacks, key=lambda stack: -stack[1].period)[: folded.limit or None]

    def _weight(self, row: Row) -> int:
        return row.with_callees if self._layout.children else row.period

    def _rank(self, item: tuple[Key, Row]) -> tuple[int, int, list[tuple[bytes, bytes]]]:
        key, row = item
        return -self._weight(row), row.period, [(cell.text, cell.symbol) for cell in key]

    def _figures(self, row: Row) -> list[str]:
        periods = [row.with_callees] * self._layout.children + [row.period]
        figures = [f"{100 * period / self._total:.2f}%" for period in periods]
        figures += [str(row.samples)] * self._layout.show_samples
        if self._layout.separator:
            return [f" {figure}" for figure in figures]
        return [f.rjust(len(title)) for f, title in zip(figures, self._numbers, strict=True)]

    def _names(self, key: Key) -> list[str]:
        names = [printable(cell.shown(self._readable)) for cell in key]
        separator = self._layout.separator
        return [name.replace(separator, ".") for name in names] if separator else names

    def _join(self, cells: Sequence[str]) -> str:
        padded = (cell.ljust(width) for cell, width in zip(cells[:-1], self._widths, strict=False))
        return (self._layout.separator or "  ").join([*padded, cells[-1]])
