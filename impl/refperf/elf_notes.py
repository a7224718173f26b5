"""The build id in an ELF file's notes, or in a kernel's."""

import os
import struct

from refperf.abi import BUILD_ID_MAX

_PT_NOTE = 4
_NT_GNU_BUILD_ID = 3
_NOTES_MAX = 1 << 16
# By ELF class: (e_phoff, e_phentsize, e_phnum), and (p_type, p_offset, p_filesz, p_align).
_ELF_LAYOUTS = {1: ("28xI10xHH", "II8xI8xI"), 2: ("32xQ14xHH", "I4xQ16xQ8xQ")}
_BYTE_ORDERS = {1: "<", 2: ">"}


def build_id_in_notes(notes: bytes, order: str = "=", alignment: int = 4) -> bytes:
    header = struct.Struct(f"{order}III")
    position = 0
    while position + header.size <= len(notes):
        name_size, size, kind = header.unpack_from(notes, position)
        name = position + header.size
        content = _align(name + name_size, alignment)
        if kind == _NT_GNU_BUILD_ID and notes[name : name + name_size] == b"GNU\0":
            is_whole = content + size <= len(notes)
            return notes[content : content + min(size, BUILD_ID_MAX)] if is_whole else b""
        position = _align(content + size, alignment)
    return b""


def build_id_in_file(fd: int) -> bytes:
    head = os.pread(fd, 64, 0)
    if not head.startswith(b"\x7fELF"):
        return b""
    try:
        order = _BYTE_ORDERS[head[5]]
        file_layout, segment_layout = (order + layout for layout in _ELF_LAYOUTS[head[4]])
        table, entry_size, count = struct.unpack_from(file_layout, head)
        segments = os.pread(fd, min(entry_size * count, _NOTES_MAX), table)
        for index in range(count):
            kind, offset, size, align = struct.unpack_from(
                segment_layout, segments, index * entry_size
            )
            if kind == _PT_NOTE:
                notes = os.pread(fd, min(size, _NOTES_MAX), offset)
                if build_id := build_id_in_notes(notes, order, 8 if align == 8 else 4):
                    return build_id
    except (LookupError, OverflowError, struct.error):
        pass  # Anyone can map a file that only starts like ELF.
    return b""


def _align(offset: int, alignment: int) -> int:
    return offset + -offset % alignment
