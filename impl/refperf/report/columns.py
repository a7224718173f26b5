"""The keys of `--sort`."""

from argparse import ArgumentTypeError
from collections.abc import Callable
from typing import NamedTuple

from refperf.abi import Misc
from refperf.report.integers import signed
from refperf.symbols.model import Location, Task

_MODE_MARKS: dict[int, bytes] = {
    Misc.KERNEL: b"[k] ",
    Misc.USER: b"[.] ",
    Misc.GUEST_KERNEL: b"[g] ",
    Misc.GUEST_USER: b"[u] ",
}


class Place(NamedTuple):
    """All that a row can depend on. Samples of many threads share one, unless `thread` is set."""

    comm: bytes
    thread: Task | None
    cpu: int
    mode: int
    location: Location


class Cell(NamedTuple):
    text: bytes
    symbol: bytes = b""
    # Tells apart what looks the same, such as two static functions of one name.
    identity: object = None
    # A thread has one row however often it is renamed, and the row shows its last name.
    thread: Task | None = None

    def shown(self, demangled: dict[bytes, bytes]) -> bytes:
        name = self.thread.comm if self.thread else demangled.get(self.symbol, self.symbol)
        return self.text + name


Key = tuple[Cell, ...]


class Column(NamedTuple):
    title: str
    value: Callable[[Place], Cell]
    needs_symbols: bool = False
    needs_thread: bool = False


def _symbol(place: Place) -> Cell:
    mark = _MODE_MARKS.get(place.mode, b"[H] ")
    dso, symbol, address, *_ = place.location
    if symbol:
        return Cell(mark, symbol.name, (dso, symbol.start))
    return Cell(mark + (b"%#018x" % address if address else b"0" * 16))


def _thread(place: Place) -> Cell:
    assert place.thread
    return Cell(b"%7d:" % signed(place.thread.tid), thread=place.thread)


COLUMNS = {
    "comm": Column("Command", lambda place: Cell(place.comm)),
    "pid": Column("    Pid:Command", _thread, needs_thread=True),
    "cpu": Column("CPU", lambda place: Cell(b"%03d" % signed(place.cpu))),
    "dso": Column("Shared Object", lambda place: Cell(place.location.dso), True),
    "symbol": Column("Symbol", _symbol, True),
}


def parse_sort_keys(text: str) -> list[Column]:
    """As in perf, a key may be cut short: `sym` is `symbol`."""
    columns = []
    for key in text.lower().replace(",", " ").split() or [text]:
        name = next((name for name in COLUMNS if key and name.startswith(key)), None)
        if name is None:
            raise ArgumentTypeError(f"{key!r} is not a sort key; choose from {', '.join(COLUMNS)}")
        columns.append(COLUMNS[name])
    return list(dict.fromkeys(columns))
