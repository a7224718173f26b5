"""The way in: which object and symbol an address of a task, or of the kernel, belongs to."""

import os
from collections.abc import Callable
from functools import cache

from refperf.symbols.binaries import Binaries
from refperf.symbols.kernel import VDSO, Kernel
from refperf.symbols.model import UNKNOWN, Location, Origin, Task
from refperf.symbols.perfmap import PerfMaps
from refperf.symbols.root import Root


class Symbolizer:
    """`warn` hears once of each thing that costs symbols. Its text holds names from the file."""

    def __init__(
        self,
        origin: Origin,
        warn: Callable[[bytes], None],
        *,
        force: bool = False,
        kallsyms: bytes | None = None,
        symfs: str | None = None,
    ) -> None:
        warn_once = cache(warn)
        root = Root(os.fsencode(symfs)) if symfs else None
        self._binaries = Binaries(origin, root, warn_once)
        self._perf_maps = PerfMaps(self._binaries, force, warn_once)
        self.kernel = Kernel(origin, kallsyms, warn_once)

    def locate(self, task: Task, address: int) -> Location:
        """Where a user-space address is."""
        mapping = task.process.mappings.find(address)
        if mapping is None:
            if task.before_exec:
                return self.locate(task.before_exec, address)
            return Location(UNKNOWN, None, address)
        if mapping.is_jit:
            symbol = self._perf_maps.table(task).find(address)
            pid, into = task.process.pid, address - symbol.start if symbol else 0
            return Location(b"[JIT] tid %d" % pid, symbol, address, b"/tmp/perf-%d.map" % pid, into)
        image = None
        if mapping.is_file:
            image = self._binaries.image(task, mapping)
        elif mapping.path == VDSO and mapping.start >> 32:  # A 32-bit task has another vDSO.
            image = self.kernel.vdso
        offset = address - mapping.start + (0 if mapping.path == VDSO else mapping.offset)
        symbol = image.symbol_at(offset) if image else None
        if not image and mapping.path.startswith(b"/memfd:"):
            # A JIT that keeps its code unwritable maps one memfd twice.
            symbol = self._perf_maps.table(task).find(address)
        linked = (image.address_of(offset) or 0) if image else address
        return Location(
            mapping.name, symbol, offset, mapping.path, linked - symbol.start if symbol else 0
        )

    def refresh(self) -> None:
        """For a live profile: maps grow, and a file that was out of reach may be no longer."""
        self._perf_maps.refresh()
        self._binaries.forget_failures()
