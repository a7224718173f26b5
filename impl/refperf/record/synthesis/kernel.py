"""The maps of a kernel and its modules: the host's, or a guest's through its mounted files."""

import os
from contextlib import suppress
from itertools import pairwise

from refperf.abi import HOST_PID, Misc
from refperf.elf_notes import build_id_in_notes
from refperf.errors import warn
from refperf.record import system
from refperf.record.features import BuildIdEntry
from refperf.record.records import Mapping, Source

_TEXT_SYMBOLS = (b"_text", b"_stext", b"_etext")
_ADDRESS_MAX = (1 << 64) - 1


class Kernel:
    """`pid` is HOST_PID, or the host's pid of a virtual machine whose files are under `root`."""

    def __init__(self, pid: int = HOST_PID, root: str = "") -> None:
        self.pid = pid
        self.root = root
        is_host = pid == HOST_PID
        self.name = b"[kernel.kallsyms]" if is_host else b"[guest.kernel.kallsyms.%d]" % pid
        self._cpumode = Misc.KERNEL if is_host else Misc.GUEST_KERNEL
        self.modules = self._read_modules()
        self.text = self._read_text()

    def maps(self) -> list[Mapping]:
        text = [self.text] if self.text else []
        # perf loads a guest's symbols when it meets the kernel's map, and wants the modules then.
        return text + self.modules if self.pid == HOST_PID else self.modules + text

    def build_ids(self) -> list[BuildIdEntry]:
        return [
            (self.pid, self._cpumode, self.name if m is self.text else m.source.path, m.build_id)
            for m in self.maps()
            if m.build_id
        ]

    def _read_text(self) -> Mapping | None:
        kallsyms = f"{self.root}/proc/kallsyms"
        symbols = _text_symbols(kallsyms)
        anchor = b"_text" if b"_text" in symbols else b"_stext"
        start = symbols.get(anchor)
        if not start:
            warn(
                f"{kallsyms} gives no kernel addresses, so samples in that kernel will have no "
                "symbols. Check kernel.kptr_restrict and kernel.perf_event_paranoid."
            )
            return None
        above = (module.start for module in self.modules if module.start > start)
        end = max(start, symbols.get(b"_etext") or min(above, default=_ADDRESS_MAX))
        # The name ends with a symbol and the offset is its address: a reader's key to KASLR.
        text = Mapping(start, end, Source(self.name + anchor, self._cpumode))
        text.source.offset = start
        text.build_id = build_id_in_notes(system.read(f"{self.root}/sys/kernel/notes"))
        return text

    def _read_modules(self) -> list[Mapping]:
        lines = system.read(f"{self.root}/proc/modules").splitlines()
        paths = self._module_paths() if lines else {}
        modules = []
        for line in lines:
            try:
                name, size, _users, _used_by, _state, address, *_ = line.split()
                start = int(address, 16)
                end = min(start + int(size), _ADDRESS_MAX)
            except ValueError:
                continue
            if 0 < start <= end:  # kptr_restrict shows zeros.
                start = self._text_start(name, start, end)
                module = Mapping(start, end, Source(paths.get(name, b"[%s]" % name), self._cpumode))
                notes = f"{self.root}/sys/module/{os.fsdecode(name)}/notes/.note.gnu.build-id"
                module.build_id = build_id_in_notes(system.read(notes))
                modules.append(module)
        modules.sort(key=lambda module: module.start)
        # Since Linux 6.4 the size counts data that lies elsewhere, and can reach the next module.
        for module, following in pairwise(modules):
            module.end = min(module.end, following.start)
        return modules

    def _text_start(self, name: bytes, start: int, end: int) -> int:
        """On s390x a table of addresses comes first, and a file's symbols count from after it."""
        if os.uname().machine == "s390x":
            text = system.read(f"{self.root}/sys/module/{os.fsdecode(name)}/sections/.text")
            with suppress(ValueError):
                return int(text, 16) if start <= int(text, 16) < end else start
        return start

    def _module_paths(self) -> dict[bytes, bytes]:
        """Each module's file, from depmod's index, which is far quicker than a walk."""
        match system.read_text(f"{self.root}/proc/version").split():
            case ["Linux", "version", release, *_]:
                folder = f"{self.root}/lib/modules/{release}"
            case _:
                return {}
        prefix = os.fsencode(f"{folder}/")
        paths = {}
        for line in system.read(f"{folder}/modules.dep").splitlines():
            path = line.partition(b":")[0]
            name = path.rpartition(b"/")[2].partition(b".ko")[0].replace(b"-", b"_")
            paths[name] = path if path.startswith(b"/") else prefix + path
        return paths


def _text_symbols(kallsyms: str) -> dict[bytes, int]:
    """The kernel is slow to print its symbols, so read no further than needed."""
    found: dict[bytes, int] = {}
    try:
        with open(kallsyms, "rb") as file:
            while block := file.read(1 << 14) + file.readline():
                block += b"\n"
                for name in _TEXT_SYMBOLS:
                    if (end := block.find(b" %s\n" % name)) >= 0:
                        line = block[block.rfind(b"\n", 0, end) + 1 : end]
                        found[name] = int(line.partition(b" ")[0], 16) & _ADDRESS_MAX
                hidden = 0 in found.values()
                if hidden or (b"_etext" in found and len(found) > 1):
                    break
    except (OSError, ValueError):
        pass
    return found
