"""The tables that `report --stdio` and `top --stdio` print, in perf's layout."""

import re
from itertools import groupby
from typing import NamedTuple

SORT = "comm,dso,sym"
"""The columns that a tool which takes perf's arguments is asked for."""

_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_ROW = re.compile(r"\s*(?:(\d+\.\d+)%\s+)*(\d+\.\d+)%\s(.*?)\[[.kgu]\] (\S+)")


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


def tables(text: str) -> list[list[Row]]:
    """Each starts at a heading. A last line that is still being written is left out."""
    lines = re.split(r"\r?\n", _ESCAPE.sub("", text))[:-1]
    between = groupby(lines, key=lambda line: line.lstrip().startswith(("#", "PerfTop")))
    found = ([row for line in group if (row := _row(line))] for _, group in between)
    return [rows for rows in found if rows]


def _row(line: str) -> Row | None:
    if not (match := _ROW.match(line)):
        return None
    children, own, between, symbol = match.groups()
    with_callees = float(children) if children else None
    command, _, file = " ".join(between.split()).rpartition(" ")
    return Row(float(own), symbol, " ".join(line.split()), with_callees, command, file)
