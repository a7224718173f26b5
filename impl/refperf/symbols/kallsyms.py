"""The text of /proc/kallsyms. It is long and a profile needs little of it, so it is searched."""

import re
from bisect import bisect_right

from refperf.symbols.table import Symbol

# Code only. `$x` and its kind merely mark where code gives way to data.
_FUNCTION = re.compile(rb"^[0-9a-f]{8,16} [tTwW] [^$\s].*", re.MULTILINE)
# There are no sizes. A symbol ends at the next one, or this far from its start.
_MAX_SIZE = 1 << 20


class Kallsyms:
    def __init__(self, text: bytes) -> None:
        self._text = text
        self._lines: list[bytes] = sorted(_FUNCTION.findall(text), key=_address)
        self.has_addresses = bool(self._lines and _address(self._lines[-1]))

    def address_of(self, name: bytes) -> int | None:
        line = re.search(rb"^([0-9a-f]+) \w %s$" % re.escape(name), self._text, re.MULTILINE)
        return int(line[1], 16) if line else None

    def find(self, address: int, module: bytes | None) -> Symbol | None:
        """As in perf, the last of the names for one address is the one."""
        index = bisect_right(self._lines, address, key=_address)
        if not index:
            return None
        line = self._lines[index - 1]
        _, _, name, *owner = line.split()
        if address - _address(line) < _MAX_SIZE and owner == ([module] if module else []):
            return Symbol(name, _address(line))
        return None


def _address(line: bytes) -> int:
    return int(line.partition(b" ")[0], 16)
