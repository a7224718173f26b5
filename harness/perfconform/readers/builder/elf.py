"""An ELF file with named functions, for a reader to look samples up in. Its code never runs."""

import hashlib
from dataclasses import dataclass

from perfconform.readers.builder.blob import Blob, ByteOrder, Values

FUNCTION_SIZE = 0x100
PAGE = 0x1000

_HEADER = """
    magic:hex class:u8 order:u8 version:u8 _:u8 _:u64 type:u16 machine:u16 version:u32 entry:u64
    segments:u64 sections:u64 _:u32 size:u16 segment_size:u16 segment_count:u16
    section_size:u16 section_count:u16 names:u16
"""
_SEGMENT = "type:u32 flags:u32 offset:u64 address:u64 address:u64 size:u64 size:u64 align:u64"
_SECTION = """
    name:u32 type:u32 flags:u64 address:u64 offset:u64 size:u64 link:u32 info:u32 align:u64
    entry_size:u64
"""
_SYMBOL = "name:u32 info:u8 _:u8 section:u16 address:u64 size:u64"
_HEADER_SIZE, _SEGMENT_SIZE, _SECTION_SIZE, _SYMBOL_SIZE, _SEGMENTS = 64, 56, 64, 24, 3
_MACHINES = {"little": 62, "big": 22}
"""x86-64 and s390x."""
_ET_EXEC, _ET_DYN, _PT_LOAD, _PT_NOTE, _READ, _READ_EXECUTE = 2, 3, 1, 4, 4, 5
_GLOBAL_FUNCTION, _NT_GNU_BUILD_ID = 0x12, 3
_TEXT_INDEX, _STRINGS_INDEX = 2, 4
_SECTIONS: dict[str, Values] = {
    ".note.gnu.build-id": {"type": 7, "flags": 2, "align": 4},
    ".text": {"type": 1, "flags": 6, "align": 16},
    ".symtab": {
        "type": 2,
        "align": 8,
        "link": _STRINGS_INDEX,
        "info": 1,
        "entry_size": _SYMBOL_SIZE,
    },
    ".strtab": {"type": 3, "align": 1},
}


@dataclass(frozen=True)
class Elf:
    path: str
    functions: tuple[str, ...]
    text_offset: int = PAGE
    """Where the first function lies in the file."""
    text_address: int = PAGE
    """The value of its symbol."""
    base: int = 0
    """The address of the file's start. Only a file that is not position-independent has one."""

    @property
    def build_id(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()[:40]

    def offset_of(self, function: str) -> int:
        return self.text_offset + FUNCTION_SIZE * self.functions.index(function)

    def image(self, order: ByteOrder) -> bytes:
        names = ["", *_SECTIONS, *self.functions]
        name_at = {name: sum(len(n) + 1 for n in names[:i]) for i, name in enumerate(names)}
        blob = Blob(order)
        blob.raw("headers", bytes(_HEADER_SIZE + _SEGMENTS * _SEGMENT_SIZE))
        blob.raw(".note.gnu.build-id", self._note(order))
        blob.raw("gap", bytes(self.text_offset - len(blob)))
        blob.raw(".text", b"\x90" * FUNCTION_SIZE * len(self.functions))
        blob.raw(".symtab", self._symbols(order, name_at))
        blob.raw(".strtab", "".join(f"{name}\0" for name in names).encode())
        blob.align(0)
        blob.raw("sections", bytes(_SECTION_SIZE))
        for name, section in _SECTIONS.items():
            unused = dict.fromkeys(("flags", "link", "info", "entry_size"), 0)
            blob.write(
                _SECTION, unused | section | self._place(blob, name) | {"name": name_at[name]}
            )
        blob.data[blob.labels["headers"]] = self._headers(blob)
        return bytes(blob.data)

    def _place(self, blob: Blob, section: str) -> Values:
        start, stop = blob.labels[section].start, blob.labels[section].stop
        addresses = {".note.gnu.build-id": self.base + start, ".text": self.text_address}
        return {"offset": start, "size": stop - start, "address": addresses.get(section, 0)}

    def _note(self, order: ByteOrder) -> bytes:
        blob = Blob(order)
        note = {"owner": b"GNU\0".hex(), "id": self.build_id, "type": _NT_GNU_BUILD_ID}
        blob.write("#owner:u32 #id:u32 type:u32 owner:hex id:hex", note)
        return bytes(blob.data)

    def _symbols(self, order: ByteOrder, name_at: dict[str, int]) -> bytes:
        blob = Blob(order)
        blob.raw("undefined", bytes(_SYMBOL_SIZE))
        alike = {"info": _GLOBAL_FUNCTION, "section": _TEXT_INDEX, "size": FUNCTION_SIZE}
        for function in self.functions:
            address = self.offset_of(function) - self.text_offset + self.text_address
            blob.write(_SYMBOL, alike | {"name": name_at[function], "address": address})
        return bytes(blob.data)

    def _headers(self, file: Blob) -> bytes:
        blob = Blob(file.order)
        header = {
            "magic": b"\x7fELF".hex(),
            "class": 2,
            "order": 1 if file.order == "little" else 2,
            "version": 1,
            "type": _ET_EXEC if self.base else _ET_DYN,
            "machine": _MACHINES[file.order],
            "entry": self.text_address,
            "segments": _HEADER_SIZE,
            "sections": file.labels["sections"].start,
            "size": _HEADER_SIZE,
            "segment_size": _SEGMENT_SIZE,
            "segment_count": _SEGMENTS,
            "section_size": _SECTION_SIZE,
            "section_count": len(_SECTIONS) + 1,
            "names": _STRINGS_INDEX,
        }
        blob.write(_HEADER, header)
        note, text = self._place(file, ".note.gnu.build-id"), self._place(file, ".text")
        start = {"offset": 0, "address": self.base, "size": note["offset"] + note["size"]}
        blob.write(_SEGMENT, start | {"type": _PT_LOAD, "flags": _READ, "align": PAGE})
        blob.write(_SEGMENT, text | {"type": _PT_LOAD, "flags": _READ_EXECUTE, "align": PAGE})
        blob.write(_SEGMENT, note | {"type": _PT_NOTE, "flags": _READ, "align": 4})
        return bytes(blob.data)
