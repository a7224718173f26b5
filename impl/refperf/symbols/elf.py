"""The parts of an ELF file that name addresses.

The file may come from any container, so it is never mapped (it could shrink under us), and no
size in it is believed before it is checked.
"""

import io
import lzma
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from refperf.elf_notes import build_id_in_notes
from refperf.symbols.table import Binding, Definition

_PT_LOAD, _PT_NOTE = 1, 4
_SHT_SYMTAB, _SHT_RELA, _SHT_NOTE, _SHT_NOBITS, _SHT_DYNSYM = 2, 4, 7, 8, 11
_SHF_EXECINSTR = 4
_STT_NOTYPE, _STT_FUNC, _STT_GNU_IFUNC = 0, 2, 10
_SHN_LORESERVE = 0xFF00
_EM_386, _EM_ARM, _EM_X86_64, _EM_AARCH64, _EM_RISCV = 3, 40, 62, 183, 243
_BINDINGS = {0: Binding.LOCAL, 2: Binding.WEAK}
_MAX_READ = 1 << 30
_MAX_NAME = 4096

# machine: (the size of the PLT's header, of one entry)
_PLT = {
    _EM_386: (16, 16),
    _EM_ARM: (20, 12),
    _EM_X86_64: (16, 16),
    _EM_AARCH64: (32, 16),
    _EM_RISCV: (32, 16),
}


class _Layout(NamedTuple):
    """Padding leaves the same fields in both classes. Only a symbol's come in another order."""

    header: str  # machine, phoff, shoff, phnum, shnum, shstrndx
    segment: str
    section: str
    symbol: str
    symbol_shift: int  # of a relocation's info
    word: str


_LAYOUTS = {
    1: _Layout("18xH8xII8xH2xHH", "III4xI12x", "7I12x", "IIIBxH", 8, "I"),
    2: _Layout("18xH12xQQ8xH2xHH", "I4xQQ8xQ16x", "IIQQQQI20x", "IBxHQQ", 32, "Q"),
}


class ElfError(Exception):
    """The file is not ELF, or is damaged."""


class Segment(NamedTuple):
    type: int
    offset: int
    address: int
    size: int


class _Section(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int


class Elf:
    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self._size = file.seek(0, io.SEEK_END)
        ident = self._read(0, 6)
        if ident[:4] != b"\x7fELF" or ident[4] not in _LAYOUTS:
            raise ElfError("not an ELF file")
        self._layout = layout = _LAYOUTS[ident[4]]
        self._order = ">" if ident[5] == 2 else "<"
        [(self._machine, phoff, shoff, phnum, shnum, names)] = self._array(layout.header, 0, 1)
        self._segments = [Segment(*row) for row in self._array(layout.segment, phoff, phnum)]
        self._sections = [_Section(*row) for row in self._array(layout.section, shoff, shnum)]
        strings = self._contents(self._section(names)) if shnum else b""
        self._named = {_string(strings, section.name): section for section in self._sections}
        self.build_id = self._build_id()

    @property
    def loads(self) -> list[Segment]:
        return [segment for segment in self._segments if segment.type == _PT_LOAD]

    @property
    def has_symtab(self) -> bool:
        return any(section.type == _SHT_SYMTAB for section in self._sections)

    def debug_link(self) -> tuple[bytes, int] | None:
        """The name and the CRC of the file that holds the symbols stripped from this one."""
        data = self._contents(self._named.get(b".gnu_debuglink"))
        if len(data) < 8:
            return None
        return _string(data, 0), struct.unpack(self._order + "I", data[-4:])[0]

    def embedded_debug_file(self) -> "Elf | None":
        """Fedora's and Android's MiniDebugInfo."""
        if not (packed := self._contents(self._named.get(b".gnu_debugdata"))):
            return None
        try:
            unpacker = lzma.LZMADecompressor(memlimit=_MAX_READ)
            return Elf(io.BytesIO(unpacker.decompress(packed, _MAX_READ // 4)))
        except lzma.LZMAError as error:
            raise ElfError(f".gnu_debugdata: {error}") from error

    def functions(self) -> Iterator[Definition]:
        """Functions, and the labels of hand-written code, from .symtab and .dynsym."""
        for wanted in (_SHT_SYMTAB, _SHT_DYNSYM):
            table = next((section for section in self._sections if section.type == wanted), None)
            for name, start, size, info, index in self._symbols(table):
                if not name or not 0 < index < min(len(self._sections), _SHN_LORESERVE):
                    continue
                section = self._sections[index]
                if info & 0xF in (_STT_FUNC, _STT_GNU_IFUNC):
                    if self._machine == _EM_ARM:
                        start &= ~1  # The low bit marks Thumb code.
                elif not _is_label(name, info, section):
                    continue
                end = start + size if size else section.address + section.size
                binding = _BINDINGS.get(info >> 4, Binding.GLOBAL)
                yield Definition(start, end, size > 0, binding, name)

    def plt_stubs(self) -> Iterator[Definition]:
        """No symbol names a stub, but there is one for each of the PLT's relocations, in order."""
        relocations = self._named.get(b".rela.plt") or self._named.get(b".rel.plt")
        if not relocations or b".plt" not in self._named or self._machine not in _PLT:
            return
        header, size = _PLT[self._machine]
        second = self._named.get(b".plt.sec")
        first_stub = second.address if second else self._named[b".plt"].address + header
        names = [name for name, *_ in self._symbols(self._section(relocations.link))]
        row = self._layout.word * (3 if relocations.type == _SHT_RELA else 2)
        # The stubs are in the order of their GOT slots, which need not be that of the table.
        for index, (_, info, *_) in enumerate(sorted(self._rows(row, relocations))):
            symbol, start = info >> self._layout.symbol_shift, first_stub + index * size
            if 0 < symbol < len(names):
                yield Definition(start, start + size, True, Binding.GLOBAL, names[symbol] + b"@plt")

    def _symbols(self, table: _Section | None) -> Iterator[tuple[bytes, int, int, int, int]]:
        if table is None:
            return
        strings = self._contents(self._section(table.link))
        for row in self._rows(self._layout.symbol, table):
            if self._layout.word == "Q":
                name, info, index, start, size = row
            else:
                name, start, size, info, index = row
            yield _string(strings, name), start, size, info, index

    def _build_id(self) -> bytes | None:
        notes = [(part.offset, part.size) for part in self._sections if part.type == _SHT_NOTE]
        notes = notes or [(p.offset, p.size) for p in self._segments if p.type == _PT_NOTE]
        for offset, size in notes[:32]:
            if build_id := build_id_in_notes(self._read(offset, min(size, 1 << 16)), self._order):
                return build_id
        return None

    def _section(self, index: int) -> _Section | None:
        return self._sections[index] if index < len(self._sections) else None

    def _contents(self, section: _Section | None) -> bytes:
        if section is None or section.type == _SHT_NOBITS:
            return b""
        return self._read(section.offset, section.size)

    def _rows(self, layout: str, section: _Section) -> Iterator[tuple[int, ...]]:
        size = 0 if section.type == _SHT_NOBITS else section.size
        return self._array(layout, section.offset, size // struct.calcsize(self._order + layout))

    def _array(self, layout: str, offset: int, count: int) -> Iterator[tuple[int, ...]]:
        row = struct.Struct(self._order + layout)
        return row.iter_unpack(self._read(offset, count * row.size))

    def _read(self, offset: int, size: int) -> bytes:
        if not size:
            return b""
        if offset + size <= self._size and size <= _MAX_READ:
            self.file.seek(offset)
            if len(data := self.file.read(size) or b"") == size:
                return data
        raise ElfError(f"the {size} bytes at {offset:#x} cannot be read")


def _is_label(name: bytes, info: int, section: _Section) -> bool:
    """`$x` and its kind only mark where code gives way to data, on Arm and RISC-V."""
    is_code = bool(section.flags & _SHF_EXECINSTR)
    return info & 0xF == _STT_NOTYPE and is_code and not name.startswith((b"$", b".L"))


def _string(strings: bytes, start: int) -> bytes:
    end = strings.find(b"\0", start, start + _MAX_NAME)
    return strings[start : end if end >= 0 else start + _MAX_NAME]
