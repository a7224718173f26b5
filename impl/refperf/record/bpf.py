"""The BPF programs in the kernel, as bpf(2) describes them to a privileged caller."""

import ctypes
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from refperf.abi import U32, U64, Feature
from refperf.record import records, system

_PROG_GET_NEXT_ID, _PROG_GET_FD_BY_ID, _OBJ_GET_INFO_BY_FD, _BTF_GET_FD_BY_ID = 11, 13, 15, 19

# struct bpf_prog_info as Linux 5.10 has it. A perf refuses one that is longer than its own.
_INFO_SIZE = 208
_TAG, _NAME, _BTF_ID = slice(8, 16), slice(64, 80), 128
_TAG_SIZE = 8


class _Array:
    """Where bpf_prog_info has an array's address and count, and its item size if that varies."""

    def __init__(self, bit: int, address: int, count: int, size: int = 0, size_at: int = 0) -> None:
        self.bit = bit  # in the feature's mask of the arrays that it holds
        self.address = address
        self.count = count
        self.size = size
        self.size_at = size_at


_CODE = _Array(0, address=24, count=16, size=1)
_ADDRESSES = _Array(3, address=112, count=104, size=8)
_LENGTHS = _Array(4, address=120, count=108, size=4)
_FUNCTIONS = _Array(5, address=136, count=144, size_at=132)
_LINES = _Array(6, address=152, count=148, size_at=172)
_LINE_ADDRESSES = _Array(7, address=160, count=168, size_at=176)
_TAGS = _Array(8, address=184, count=180, size=_TAG_SIZE)
_ARRAYS = (_CODE, _ADDRESSES, _LENGTHS, _FUNCTIONS, _LINES, _LINE_ADDRESSES, _TAGS)

# By the kind of a BTF type: the bytes that follow it once, and those for each of its members.
_BTF_EXTRA = {1: 4, 3: 12, 14: 4, 17: 4}
_BTF_MEMBER = {4: 12, 5: 12, 6: 8, 13: 8, 15: 12, 19: 12}


class Program:
    def __init__(self, number: int) -> None:
        """Raises OSError if it is gone, or not ours to see."""
        self.id = number
        with _opened(_PROG_GET_FD_BY_ID, number) as fd:
            # The first answer gives the sizes of the arrays, and the second fills them.
            sizes = _ask(fd, bytes(_INFO_SIZE))
            request = bytearray(_INFO_SIZE)
            buffers = {}
            for array in _ARRAYS:
                count = _u32(sizes, array.count)
                size = array.size or _u32(sizes, array.size_at)
                buffers[array] = ctypes.create_string_buffer(count * size)
                U64.pack_into(request, array.address, ctypes.addressof(buffers[array]))
                U32.pack_into(request, array.count, count)
                if array.size_at:
                    U32.pack_into(request, array.size_at, size)
            self._info = _ask(fd, bytes(request))
        # The kernel clears the address of an array that kptr_restrict keeps from us.
        self._arrays = {
            array: buffer.raw
            for array, buffer in buffers.items()
            if U64.unpack_from(self._info, array.address)[0]
        }
        self.tag = self._info[_TAG]
        self.btf_id = _u32(self._info, _BTF_ID)

    @property
    def is_located(self) -> bool:
        """Whether it was compiled to machine code, at addresses that we may know."""
        return bool(self._arrays.get(_ADDRESSES))

    def symbols(self, btf: bytes) -> Iterator[tuple[int, int, bytes]]:
        """The address and length of each function, and its name as in /proc/kallsyms."""
        names = _type_names(btf) if btf and self._arrays.get(_FUNCTIONS) else []
        for index, (address,) in enumerate(U64.iter_unpack(self._arrays[_ADDRESSES])):
            if names:
                entry = index * _u32(self._info, _FUNCTIONS.size_at)
                name = names[_u32(self._arrays[_FUNCTIONS], entry + 4)]
            elif len(self._arrays[_ADDRESSES]) > U64.size:
                name = b"F"
            else:
                name = self._info[_NAME].partition(b"\0")[0]
            # The first function goes by the whole program's tag.
            tag = self._arrays[_TAGS][index * _TAG_SIZE :][:_TAG_SIZE] if index else self.tag
            length = _u32(self._arrays[_LENGTHS], index * U32.size)
            yield address, length, b"bpf_prog_" + tag.hex().encode() + (name and b"_" + name)

    def feature_entry(self) -> bytes:
        """The info and then its arrays, with offsets among those in place of their addresses."""
        info, data = bytearray(self._info), b""
        for array, content in self._arrays.items():
            U64.pack_into(info, array.address, len(data))
            data += records.padded(content)
        held = sum(1 << array.bit for array in self._arrays)
        return struct.pack("=IIQ", len(info), len(data), held) + info + data


class Programs:
    """Those that a recording has met. Without the privilege or without BPF, there are none."""

    def __init__(self) -> None:
        self._programs: dict[int, Program] = {}
        self._btf: dict[int, bytes] = {}

    def add(self, number: int) -> Program | None:
        if number in self._programs:
            return self._programs[number]
        with suppress(OSError):
            program = Program(number)
            if program.is_located:
                if program.btf_id and program.btf_id not in self._btf:
                    self._btf[program.btf_id] = _read_btf(program.btf_id)
                self._programs[number] = program
        return self._programs.get(number)

    def synthesize(self, encoder: records.Encoder) -> Iterator[bytes]:
        """For each program that is loaded now, what the kernel wrote when it was loaded."""
        for number in _loaded():
            if program := self.add(number):
                symbols = program.symbols(self._btf.get(program.btf_id, b""))
                described = [encoder.bpf_symbol(*symbol) for symbol in symbols]
                yield b"".join([*described, encoder.bpf_load(number, program.tag)])

    def features(self) -> dict[int, bytes]:
        entries: dict[int, list[bytes]] = {
            Feature.BPF_PROG_INFO: [each.feature_entry() for each in self._programs.values()],
            Feature.BPF_BTF: [U32.pack(n) + U32.pack(len(b)) + b for n, b in self._btf.items()],
        }
        return {feature: records.counted(each) for feature, each in entries.items() if each}


def _loaded() -> Iterator[int]:
    number = 0
    with suppress(OSError):  # ENOENT follows the last.
        while True:
            number = _u32(system.bpf(_PROG_GET_NEXT_ID, struct.pack("=I8x", number))[1], 4)
            yield number


def _read_btf(number: int) -> bytes:
    layout = struct.Struct("=QI4x")  # struct bpf_btf_info: address, size
    with _opened(_BTF_GET_FD_BY_ID, number) as fd:
        _, size = layout.unpack(_ask(fd, bytes(layout.size)))
        buffer = ctypes.create_string_buffer(size)
        _ask(fd, layout.pack(ctypes.addressof(buffer), size))
    return buffer.raw


def _type_names(btf: bytes) -> list[bytes]:
    """The name of each type, by its id. Type 0 is void."""
    header_size, types, types_size, strings = struct.unpack_from("=4x4I", btf)
    names = [b""]
    position = header_size + types
    while position < header_size + types + types_size:
        name, info = struct.unpack_from("=II", btf, position)
        start = header_size + strings + name
        names.append(btf[start : btf.index(0, start)])
        kind, members = info >> 24 & 0x1F, info & 0xFFFF
        position += 12 + _BTF_EXTRA.get(kind, 0) + members * _BTF_MEMBER.get(kind, 0)
    return names


@contextmanager
def _opened(command: int, number: int) -> Iterator[int]:
    fd, _ = system.bpf(command, struct.pack("=I8x", number))
    try:
        yield fd
    finally:
        os.close(fd)


def _ask(fd: int, request: bytes) -> bytes:
    info = ctypes.create_string_buffer(request, len(request))
    system.bpf(_OBJ_GET_INFO_BY_FD, struct.pack("=IIQ", fd, len(request), ctypes.addressof(info)))
    return info.raw


def _u32(data: bytes, offset: int) -> int:
    value: int = U32.unpack_from(data, offset)[0]
    return value
