"""Symbols of the kernel, its modules and its vDSO: ours, if ours is the kernel that recorded."""

import io
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from refperf.elf_notes import build_id_in_notes
from refperf.symbols.elf import Elf, ElfError
from refperf.symbols.identity import allows_build_id
from refperf.symbols.image import Image
from refperf.symbols.kallsyms import Kallsyms
from refperf.symbols.model import UNKNOWN, Location, Mapping, Origin
from refperf.symbols.ranges import Ranges
from refperf.symbols.table import Symbol

KERNEL = b"[kernel.kallsyms]"
VDSO = b"[vdso]"
_NOT_RECORDED = Mapping(0, 0, 0, KERNEL)
_PAGE_SIZE = 4096
_MODULE_FILE = re.compile(rb"(.+)\.ko(\.\w+)?")


class Kernel:
    """`kallsyms` is a copy of the recording kernel's, which the user vouches for."""

    def __init__(
        self,
        origin: Origin,
        kallsyms: bytes | None,
        warn: Callable[[bytes], None],
        system: Path = Path("/"),
    ) -> None:
        self._origin = origin
        self._given = kallsyms
        self._warn = warn
        self._system = system
        self._main = _NOT_RECORDED
        self._others: Ranges[Mapping | Symbol] = Ranges()
        self._module_shifts: dict[Mapping, int | None] = {}

    def add_mapping(self, mapping: Mapping) -> None:
        if mapping.path.startswith(KERNEL):
            self._main = mapping
        elif _module_name(mapping):
            self._others.add(mapping.start, mapping.end, mapping)

    def add_symbol(self, name: bytes, start: int, size: int) -> None:
        """Code that the kernel made at run time, such as a BPF program."""
        self._others.add(start, start + size, Symbol(name, start))

    def path_at(self, address: int) -> bytes | None:
        """The object that the recording places at an address."""
        found = self._others.find(address) or self._main
        if isinstance(found, Symbol):
            return found.name
        # kptr_restrict makes a recorder write zero for the kernel's address.
        if found is _NOT_RECORDED or (found.start and not found.start <= address < found.end):
            return None
        return KERNEL if found is self._main else found.path

    def locate(self, address: int) -> Location:
        found = self._others.find(address) or self._main
        if isinstance(found, Symbol):
            return Location(found.name, found, address, into=address - found.start)
        if found is _NOT_RECORDED:
            return Location(UNKNOWN, None, address)
        module = None if found is self._main else _module_name(found)
        if module and found not in self._module_shifts:
            self._module_shifts[found] = self._module_shift(found, module)
        shift = self._module_shifts[found] if module else self._kernel_shift
        symbol = None if shift is None else self._kallsyms.find(address + shift, module)
        if not symbol and not self.path_at(address):
            return Location(UNKNOWN, None, address)
        into = address + (shift or 0) - symbol.start if symbol else 0
        return Location(module or KERNEL, symbol, address, found.path if module else b"", into)

    @cached_property
    def vdso(self) -> Image | None:
        with suppress(ElfError, OSError):
            for line in Path("/proc/self/maps").read_bytes().splitlines():
                if line.endswith(b" " + VDSO):
                    start, end = (int(bound, 16) for bound in line.split()[0].split(b"-"))
                    with open("/proc/self/mem", "rb", buffering=0) as memory:
                        elf = Elf(io.BytesIO(os.pread(memory.fileno(), end - start, start)))
                    listed = self._origin.build_ids.get(VDSO, set())
                    if self._is_running and allows_build_id(listed, elf.build_id):
                        return Image(elf)
        return None

    @cached_property
    def _is_running(self) -> bool:
        """Whether the running kernel is the same build as the one that recorded."""
        recorded = self._build_ids(self._main, KERNEL)
        if recorded and (ours := build_id_in_notes(self._read("sys/kernel/notes"))):
            return allows_build_id(recorded, ours)
        if self._origin.release is None:
            return self._reference_shift == 0
        return self._origin.may_be_this_machine

    @cached_property
    def _kallsyms(self) -> Kallsyms:
        return Kallsyms(self._read("proc/kallsyms") if self._given is None else self._given)

    @property
    def _reference_shift(self) -> int | None:
        """The kernel's MMAP names a symbol and gives its address, which KASLR moves each boot."""
        address = self._kallsyms.address_of(self._main.path.removeprefix(KERNEL))
        return address - self._main.offset if address and self._main.offset else None

    @cached_property
    def _kernel_shift(self) -> int | None:
        """What to add to a recorded address to look it up in kallsyms, if that can be done."""
        if self._given is None and not self._is_running:
            reason = b"this is not the kernel that recorded (--kallsyms takes a copy of its own)"
        elif not self._kallsyms.has_addresses:
            reason = b"kallsyms shows no addresses (see /proc/sys/kernel/kptr_restrict)"
        elif (shift := self._reference_shift) is not None:
            return shift
        elif self._given is not None or self._since_boot:
            return 0
        else:
            reason = b"the recording does not say where the kernel was loaded"
        self._warn(b"no kernel symbols: " + reason)
        return None

    @property
    def _since_boot(self) -> bool:
        booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
        return self._origin.may_be_this_machine and self._origin.finished > booted

    def _module_shift(self, mapping: Mapping, dso: bytes) -> int | None:
        if self._kernel_shift is None:
            return None
        if self._given is not None:
            return 0
        name = dso[1:-1]
        for line in self._read("proc/modules").splitlines():
            fields = line.split()
            if fields[0] == name:
                notes = self._read(f"sys/module/{name.decode()}/notes/.note.gnu.build-id")
                if allows_build_id(
                    self._build_ids(mapping, mapping.path), build_id_in_notes(notes)
                ):
                    # A module starts on a page. On s390x its map starts later, with its code.
                    text = self._read(f"sys/module/{name.decode()}/sections/.text")
                    start = text if text and mapping.start % _PAGE_SIZE else fields[5]
                    return int(start, 16) - mapping.start
        return None

    def _build_ids(self, mapping: Mapping, path: bytes) -> set[bytes]:
        return {mapping.build_id} if mapping.build_id else self._origin.build_ids.get(path, set())

    def _read(self, path: str) -> bytes:
        try:
            return (self._system / path).read_bytes()
        except OSError:
            return b""


def _module_name(mapping: Mapping) -> bytes | None:
    """As kallsyms spells it: /lib/modules/.../snd-pcm.ko.xz is [snd_pcm]."""
    if file := _MODULE_FILE.fullmatch(mapping.name):
        return b"[%s]" % file[1].replace(b"-", b"_")
    return mapping.path if mapping.path.startswith(b"[") else None
