"""The text of /proc/kallsyms. It is long, so only the symbols that are hit become objects."""

import re
from bisect import bisect_right

from refperf.symbols.table import Symbol

# Code only. `$x` and its kind merely mark where code gives way to data.
_FUNCTION = re.compile(rb"^([0-9a-f]{8,16}) [tTwW] ([^$\s].*)", re.MULTILINE)
# There are no sizes. A symbol ends at the next one, or this far from its start.
_MAX_SIZE = 1 << 20


class Kallsyms:
    def __init__(self, text: bytes) -> None:
        self._text = text
        found = _FUNCTION.findall(text)
        addresses = [int(address, 16) for address, _ in found]
        order = sorted(range(len(found)), key=addresses.__getitem__)
        self._addresses = [addresses[index] for index in order]
        self._names: list[bytes] = [found[index][1] for index in order]
        """Each with its module, if it is of one."""
        self.has_addresses = any(self._addresses[-1:])

    def address_of(self, name: bytes) -> int | None:
        line = re.search(rb"^([0-9a-f]+) \w %s$" % re.escape(name), self._text, re.MULTILINE)
        return int(line[1], 16) if line else None

    def find(self, address: int, module: bytes | None) -> Symbol | None:
        """As in perf, the last of the names for one address is the one."""
        index = bisect_right(self._addresses, address)
        if not index:
            return None
        start = self._addresses[index - 1]
        name, *owner = self._names[index - 1].split()
        if address - start < _MAX_SIZE and owner == ([module] if module else []):
            return Symbol(name, start)
        return None
