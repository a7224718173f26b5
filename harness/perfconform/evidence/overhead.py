"""The tables that `report --stdio` and `top --stdio` print, in perf's layout."""

import re
from itertools import groupby
from typing import NamedTuple

_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_ROW = re.compile(r"\s*(?:\d+\.\d+%\s+)*(\d+\.\d+)%\s.*?\[[.kgu]\] (\S+)")


class Row(NamedTuple):
    percent: float
    """Its own share, which is the last of the two where there are call chains."""
    symbol: str
    line: str


def tables(text: str) -> list[list[Row]]:
    """Each starts at a heading. A last line that is still being written is left out."""
    lines = re.split(r"\r?\n", _ESCAPE.sub("", text))[:-1]
    between = groupby(lines, key=lambda line: line.lstrip().startswith(("#", "PerfTop")))
    found = ([row for line in group if (row := _row(line))] for _, group in between)
    return [rows for rows in found if rows]


def _row(line: str) -> Row | None:
    match = _ROW.match(line)
    return Row(float(match[1]), match[2], " ".join(line.split())) if match else None
