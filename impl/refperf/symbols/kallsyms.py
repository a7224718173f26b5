"""The text of /proc/kallsyms. It is long, so only the symbols that are hit become objects."""

import re
from bisect import bisect_right
from itertools import repeat
from operator import itemgetter

from refperf.symbols.table import Symbol

# Code only. `$x` and its kind merely mark where code gives way to data.
_FUNCTION = re.compile(rb"\n([0-9a-f]{8,16} [tTwW] [^$\s].*)")
# There are no sizes. A symbol ends at the next one, or this far from its start.
_MAX_SIZE = 1 << 20


class Kallsyms:
    def __init__(self, text: bytes) -> None:
        self._text = text
        lines: list[bytes] = _FUNCTION.findall(b"\n" + text)
        # The kernel gives all addresses one width, and then they sort as text.
        widths = set(map(bytes.find, lines, repeat(b" ")))
        lines.sort(key=itemgetter(slice(*widths)) if len(widths) == 1 else _address)
        self._lines = lines
        self.has_addresses = any(map(_address, lines[-1:]))

    def address_of(self, name: bytes) -> int | None:
        line = re.search(rb"^([0-9a-f]+) \w %s$" % re.escape(name), self._text, re.MULTILINE)
        return int(line[1], 16) if line else None

    def find(self, address: int, module: bytes | None) -> Symbol | None:
        """As in perf, the last of the names for one address is the one."""
        index = bisect_right(self._lines, address, key=_address)
        if not index:
            return None
        start = _address(self._lines[index - 1])
        _, _, name, *owner = self._lines[index - 1].split()
        if address - start < _MAX_SIZE and owner == ([module] if module else []):
            return Symbol(name, start)
        return None


def _address(line: bytes) -> int:
    return int(line[: line.index(b" ")], 16)
