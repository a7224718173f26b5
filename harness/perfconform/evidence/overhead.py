"""The tables that `report --stdio` and `top --stdio` print, in perf's layout."""

import re
from itertools import groupby
from typing import NamedTuple

SORT = "comm,dso,sym"
"""The columns that a tool which takes perf's arguments is asked for."""

_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_ROW = re.compile(r"\s*(?:(\d+\.\d+)%\s+)*(\d+\.\d+)%\s(.*?)\[([.kgu])\] (\S+)")
_TOP_HEADING = re.compile(r"PerfTop: *(\d+) irqs/sec")


class Row(NamedTuple):
    percent: float
    """Its own share, which is the last of the two where there are call chains."""
    symbol: str
    line: str
    children: float | None
    """Its share with that of its callees, if the table has that column."""
    command: str
    file: str
    """These two hold for a function of a file, in a table with the columns of `SORT`."""
    mode: str
    """What stands in brackets before the symbol: `.` for user code, `k` for the kernel's."""

    @property
    def leading(self) -> float:
        """Its first percentage, by which the table is sorted."""
        return float(self.line.partition("%")[0])


def tables(text: str) -> list[list[Row]]:
    """Each starts at a heading. A last line that is still being written is left out."""
    lines = re.split(r"\r?\n", _ESCAPE.sub("", text))[:-1]
    between = groupby(lines, key=lambda line: line.lstrip().startswith(("#", "PerfTop")))
    found = ([row for line in group if (row := _row(line))] for _, group in between)
    return [rows for rows in found if rows]


def with_sample_rates(text: str) -> list[tuple[int, list[Row]]]:
    """The rows under each of `top`'s headings, with the samples a second that it states."""
    _, *parts = _TOP_HEADING.split(_ESCAPE.sub("", text))
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return [(int(rate), next(iter(tables(rest)), [])) for rate, rest in pairs]


def _row(line: str) -> Row | None:
    if not (match := _ROW.match(line)):
        return None
    children, own, between, mode, symbol = match.groups()
    with_callees = float(children) if children else None
    command, _, file = " ".join(between.split()).rpartition(" ")
    return Row(float(own), symbol, " ".join(line.split()), with_callees, command, file, mode)
