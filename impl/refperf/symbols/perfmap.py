"""/tmp/perf-PID.map, where a JIT compiler names the code that it writes."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO
from weakref import WeakKeyDictionary

from refperf.symbols.binaries import Binaries
from refperf.symbols.live import find_live
from refperf.symbols.model import Process, Task
from refperf.symbols.table import Symbol, Table

_LINE = re.compile(
    rb"^[ \t]*(?:0[xX])?([0-9a-fA-F]{1,16})[ \t]+(?:0[xX])?([0-9a-fA-F]{1,16})[ \t]+([^\r\n]+)",
    re.MULTILINE,
)
_MAX_SIZE = 1 << 29


def parse_perf_map(text: bytes) -> Table:
    """A later line wins, since a JIT reuses the memory of code that it has dropped."""
    table = Table()
    for line in _LINE.finditer(text):
        start = int(line[1], 16)
        table.add(start, start + max(int(line[2], 16), 1), Symbol(line[3], start))
    return table


class _Map:
    def __init__(self) -> None:
        self.table = Table()
        self.checked_at = -1
        self._version: object = None

    def update(self, file: BinaryIO) -> None:
        status = os.fstat(file.fileno())
        if (version := (status.st_ino, status.st_size, status.st_mtime_ns)) != self._version:
            self.table = parse_perf_map(file.read(min(status.st_size, _MAX_SIZE)) or b"")
            self._version = version


class PerfMaps:
    def __init__(self, binaries: Binaries, force: bool, warn: Callable[[bytes], None]) -> None:
        self._binaries = binaries
        self._force = force
        self._warn = warn
        self._maps: WeakKeyDictionary[Process, dict[int | None, _Map]] = WeakKeyDictionary()
        self._refreshes = 0

    def table(self, task: Task) -> Table:
        by_namespace = self._maps.setdefault(task.process, defaultdict(_Map))
        known = by_namespace[task.mount_namespace]
        if known.checked_at != self._refreshes:
            known.checked_at = self._refreshes
            if file := self._open(task):
                with file, suppress(OSError):
                    known.update(file)
        return known.table

    def refresh(self) -> None:
        """Look at each map again when it is next needed. One that has gone keeps its names."""
        self._refreshes += 1

    def _open(self, task: Task) -> BinaryIO | None:
        if live := find_live(task):
            root, pid = live.root, live.inner_pid
        elif self._binaries.ran_at_home(task):
            root, pid = self._binaries.home, task.process.pid
        else:
            return None
        path = b"/tmp/perf-%d.map" % pid
        file = root.open(path)
        if file and not self._force and os.fstat(file.fileno()).st_uid not in (0, os.geteuid()):
            file.close()
            self._warn(
                b"%s of process %d is not owned by the current user or root, ignoring it "
                b"(use --force to override)" % (path, task.process.pid)
            )
            return None
        return file
