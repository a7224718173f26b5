"""A histogram as text, in perf's layout."""

from collections.abc import Sequence
from dataclasses import dataclass

from refperf.report.columns import Column, Key
from refperf.report.profile import Histogram, Row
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
        names = (cell.symbol for key, _ in ranked for cell in key)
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
        indent = "" if self._layout.separator else "  "
        return [indent + self._join(row) for row in self._rows]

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
