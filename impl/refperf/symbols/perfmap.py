"""/tmp/perf-PID.map, where a JIT compiler names the code that it writes."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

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


class PerfMaps:
    def __init__(self, binaries: Binaries, force: bool, warn: Callable[[bytes], None]) -> None:
        self._binaries = binaries
        self._force = force
        self._warn = warn
        self._tables: dict[tuple[Process, int | None], tuple[object, Table]] = {}
        self._fresh: set[tuple[Process, int | None]] = set()

    def table(self, task: Task) -> Table:
        key = task.process, task.mount_namespace
        if key not in self._fresh:
            self._fresh.add(key)
            known, _ = self._tables.setdefault(key, (None, Table()))
            if file := self._open(task):
                with file, suppress(OSError):
                    status = os.fstat(file.fileno())
                    if (version := (status.st_ino, status.st_size, status.st_mtime_ns)) != known:
                        text = file.read(min(status.st_size, _MAX_SIZE)) or b""
                        self._tables[key] = version, parse_perf_map(text)
        return self._tables[key][1]

    def refresh(self) -> None:
        """Look at each map again when it is next needed. One that has gone keeps its names."""
        self._fresh.clear()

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
