"""Machine code with named functions, and a shared object around it. No compiler takes part."""

import mmap
import os
import struct
import sys
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from perfconform.agent import LackingError, machines
from perfconform.agent.machines import codes

FUNCTION_SIZE = 64
TEXT_OFFSET = 0x1000
"""How far into a library's map its first function lies."""
SHIFTED_OFFSET = mmap.PAGESIZE
"""Where in the file the map of a shifted library starts."""

UNWINDING_OFFSETS = 0x400, 0x800
"""Where .eh_frame_hdr and .eh_frame lie, in a library that has them."""

_UNWINDING = ".eh_frame_hdr", ".eh_frame"
_SHIFT = 3 * mmap.PAGESIZE
_SEGMENT_LEAD = 0x100
"""A shifted segment starts this far before its code, and so not with a page, as lld's do."""

_HEADER = struct.Struct("=4s5B7xHHIQQQIHHHHHH")
_SEGMENT = struct.Struct("=IIQQQQQQ")
_SECTION = struct.Struct("=IIQQQQIIQQ")
_SYMBOL = struct.Struct("=IBBHQQ")

_BYTE_ORDER = 1 if sys.byteorder == "little" else 2
_ET_DYN, _PT_LOAD, _PT_NOTE, _PF_R, _PF_RX = 3, 1, 4, 4, 5
_PROGBITS, _SYMTAB, _STRTAB, _NOTE = 1, 2, 3, 7
_ALLOC, _ALLOC_EXEC = 2, 6
_GLOBAL_FUNCTION, _NT_GNU_BUILD_ID = 0x12, 3


class _Section(NamedTuple):
    name: str
    type: int
    flags: int
    data: bytes
    alignment: int
    link: int = 0
    info: int = 0
    entry_size: int = 0


def text(functions: int) -> bytes:
    return codes.current().count_down.ljust(FUNCTION_SIZE, b"\0") * functions


def _caller() -> bytes:
    if not codes.current().call_next:
        raise LackingError(f"the steps have no known call chain on {os.uname().machine}")
    return codes.current().call_next


def shared_object(
    functions: Sequence[str],
    caller: str = "",
    shifted: bool = False,
    code: bytes = b"",
    unwinding: Sequence[bytes] = (),
    id_size: int = 20,
    places: Sequence[range] = (),
) -> bytes:
    """Files with other names have another build id, and their functions at the same addresses.

    `caller` comes before the functions, and calls the first. If `shifted`, the code has a segment
    of its own, whose address is not its offset in the file. `code` replaces the functions' own,
    and `unwinding` is the content of .eh_frame_hdr and .eh_frame. `places` says where in `code`
    each function lies, if not every `FUNCTION_SIZE` bytes.
    """
    code = code or text(len(functions))
    if caller:
        code = _caller().ljust(FUNCTION_SIZE, b"\0") + code
        functions = [caller, *functions]
    text_at, shift = TEXT_OFFSET + SHIFTED_OFFSET * shifted, _SHIFT * shifted
    tables = list(zip(_UNWINDING, unwinding, UNWINDING_OFFSETS, strict=False))
    names = ["", ".note.gnu.build-id", ".text", ".symtab", ".strtab", *_UNWINDING, *functions]
    text_index, strings_index = 2 + len(tables), 4 + len(tables)
    strings = "".join(f"{name}\0" for name in names).encode()

    def string(name: str) -> int:
        return strings.index(f"\0{name}\0".encode()) + 1

    places = places or [range(at, at + FUNCTION_SIZE) for at in addresses(0, len(functions))]
    symbols = bytes(_SYMBOL.size) + b"".join(
        _SYMBOL.pack(
            string(name), _GLOBAL_FUNCTION, 0, text_index, text_at + shift + at[0], len(at)
        )
        for name, at in zip(functions, places, strict=True)
    )
    build_id = struct.pack("=5I", *(zlib.crc32(strings, seed) for seed in range(5)))[:id_size]
    note = struct.pack("=3I4s", 4, len(build_id), _NT_GNU_BUILD_ID, b"GNU") + build_id
    sections = [
        _Section(".note.gnu.build-id", _NOTE, _ALLOC, note, 4),
        *(_Section(name, _PROGBITS, _ALLOC, data, offset) for name, data, offset in tables),
        _Section(".text", _PROGBITS, _ALLOC_EXEC, code, FUNCTION_SIZE),
        _Section(".symtab", _SYMTAB, 0, symbols, 8, strings_index, 1, _SYMBOL.size),
        _Section(".strtab", _STRTAB, 0, strings, 1),
    ]

    segments = 2 + shifted
    note_at, start = _HEADER.size + segments * _SEGMENT.size, (text_at - _SEGMENT_LEAD) * shifted
    image = bytearray(_HEADER.size)
    if shifted:
        image += _segment(_PT_LOAD, _PF_R, 0, 0, note_at + len(note))
    image += _segment(_PT_LOAD, _PF_RX, start, start + shift, text_at + len(code) - start)
    image += _segment(_PT_NOTE, _PF_R, note_at, note_at, len(note))
    table = bytes(_SECTION.size)
    for s in sections:
        is_code = s.flags == _ALLOC_EXEC
        image += bytes(text_at - len(image) if is_code else -len(image) % s.alignment)
        place = (len(image) + shift * is_code if s.flags else 0, len(image), len(s.data))
        table += _SECTION.pack(
            string(s.name), s.type, s.flags, *place, s.link, s.info, s.alignment, s.entry_size
        )
        image += s.data
    image += bytes(-len(image) % 8)
    image[: _HEADER.size] = _HEADER.pack(
        *(b"\x7fELF", 2, _BYTE_ORDER, 1, 0, 0),  # 64 bits, version 1
        *(_ET_DYN, machines.current().elf_machine, 1, 0, _HEADER.size, len(image), 0, _HEADER.size),
        *(_SEGMENT.size, segments, _SECTION.size, len(sections) + 1, strings_index),
    )
    return bytes(image + table)


def _segment(type: int, flags: int, offset: int, address: int, size: int) -> bytes:
    alignment = mmap.PAGESIZE if type == _PT_LOAD else 4
    return _SEGMENT.pack(type, flags, offset, address, address, size, size, alignment)


def addresses(first: int, functions: int) -> range:
    return range(first, first + functions * FUNCTION_SIZE, FUNCTION_SIZE)
