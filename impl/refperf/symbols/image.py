"""The symbols of one binary, joined with those of its separate debug file."""

import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

from refperf.symbols.elf import Elf, ElfError
from refperf.symbols.root import Root
from refperf.symbols.table import Definition, Symbol, build_table

_DEBUG = b"/usr/lib/debug"


class Image:
    """`roots` are where to look for a debug file, and `path` is the binary's path in them."""

    def __init__(self, elf: Elf, path: bytes = b"", roots: Sequence[Root] = ()) -> None:
        self._loads = elf.loads
        stripped = [] if elf.has_symtab else _stripped_functions(elf, path, roots)
        self._table = build_table(chain(stripped, elf.functions(), elf.plt_stubs()))

    def symbol_at(self, offset: int) -> Symbol | None:
        """By offset in the file, which does not depend on where the binary was loaded."""
        address = self.address_of(offset)
        return None if address is None else self._table.find(address)

    def address_of(self, offset: int) -> int | None:
        for load in self._loads:
            if 0 <= offset - load.offset < load.size:
                return offset - load.offset + load.address
        return None


def build_id_path(build_id: bytes) -> bytes:
    digits = build_id.hex().encode()
    return b"/.build-id/%s/%s" % (digits[:2], digits[2:])


def _stripped_functions(elf: Elf, path: bytes, roots: Sequence[Root]) -> list[Definition]:
    for root in roots:
        for candidate in _debug_paths(elf, path):
            if file := root.open(candidate):
                with file, suppress(ElfError, OSError):
                    debug = Elf(file)
                    if debug.has_symtab and _belongs_to(elf, debug):
                        return list(debug.functions())
    with suppress(ElfError):
        if embedded := elf.embedded_debug_file():
            return list(embedded.functions())
    return []


def _debug_paths(elf: Elf, path: bytes) -> Iterator[bytes]:
    if elf.build_id:
        yield _DEBUG + build_id_path(elf.build_id) + b".debug"
    if link := elf.debug_link():
        folder = os.path.dirname(path)
        for place in (folder, folder + b"/.debug", _DEBUG + folder):
            yield place + b"/" + link[0]


def _belongs_to(elf: Elf, debug: Elf) -> bool:
    if elf.build_id:
        return debug.build_id == elf.build_id
    checksum = debug.file.seek(0)
    while block := debug.file.read(1 << 20):
        checksum = zlib.crc32(block, checksum)
    link = elf.debug_link()
    return link is not None and link[1] == checksum
