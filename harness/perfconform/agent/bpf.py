"""Loading a small BPF program, and asking the kernel about it. It is never attached to anything."""

import ctypes
import os
import struct
import sys

from perfconform.agent import linux
from perfconform.evidence.bpf import ARRAYS, INFO, INFO_SIZE, KernelSymbol, Program, info_fields

_PROG_LOAD, _PROG_GET_NEXT_ID, _PROG_GET_FD_BY_ID, _OBJ_GET_INFO_BY_FD, _BTF_LOAD = (
    5,
    11,
    13,
    15,
    18,
)
_SOCKET_FILTER = 1
_MOVE, _CALL, _EXIT, _CALL_OWN_FUNCTION = 0xB7, 0x85, 0x95, 1
_INT, _FUNC, _FUNC_PROTO = 1, 12, 13

Buffer = ctypes.Array[ctypes.c_char]


def _bpf(command: int, form: str, *fields: int | bytes | Buffer) -> tuple[int, bytes]:
    """The result, and the attributes as the kernel left them. A buffer stands for its address."""
    values = (f if isinstance(f, int | bytes) else ctypes.addressof(f) for f in fields)
    attributes = _buffer(struct.pack(form, *values))
    return linux.bpf(command, attributes), attributes.raw


def _buffer(content: bytes) -> Buffer:
    return ctypes.create_string_buffer(content, len(content))


def _instruction(code: int, source: int = 0, immediate: int = 0) -> bytes:
    registers = source << 4 if sys.byteorder == "little" else source
    return struct.pack("=BBhi", code, registers, 0, immediate)


def _function_names(name: str, typed: bool) -> list[str]:
    """Without types, the kernel calls the one function after its program."""
    return [f"{name}_outer", f"{name}_inner"] if typed else [name]


def _btf(name: str) -> bytes:
    """The types `int` and `int (void)`, and the two functions."""
    words = ["", "int", *_function_names(name, typed=True)]
    strings = "".join(f"{word}\0" for word in words).encode()
    integer, outer, inner = (strings.index(f"\0{word}\0".encode()) + 1 for word in words[1:])
    types = struct.pack(
        "=13I",
        *(integer, _INT << 24, 4, 1 << 24 | 32),
        *(0, _FUNC_PROTO << 24, 1),
        *(outer, _FUNC << 24, 2),
        *(inner, _FUNC << 24, 2),
    )
    header = struct.pack("=HBB5I", 0xEB9F, 1, 0, 24, 0, len(types), len(types), len(strings))
    return header + types + strings


def load(name: str, typed: bool) -> int:
    """Give its descriptor. A random constant sets its tags apart from those of any other run."""
    move = _instruction(_MOVE, immediate=int.from_bytes(os.urandom(4), signed=True))
    code = move + _instruction(_EXIT)
    types, functions = 0, b""
    if typed:
        code = move + _instruction(_CALL, _CALL_OWN_FUNCTION, 1) + _instruction(_EXIT) + code
        btf = _btf(name)
        types = _bpf(_BTF_LOAD, "=Q8xI12x", _buffer(btf), len(btf))[0]
        functions = struct.pack("=4I", 0, 3, 3, 4)  # each one's first instruction, and its type
    try:
        return _bpf(
            _PROG_LOAD,
            "=IIQQ24x16s8xIIQI4x",
            *(_SOCKET_FILTER, len(code) // 8, _buffer(code), _buffer(b"MIT\0"), name.encode()),
            *((types, 8, _buffer(functions), 2) if typed else (0, 0, 0, 0)),
        )[0]
    finally:
        if typed:
            os.close(types)


def id_of(fd: int) -> int:
    return int(info_fields(_info(fd, bytes(INFO_SIZE)))["id"])


def exists(id: int) -> bool:
    """Asked in a way that does not keep the program alive."""
    try:
        return _bpf(_PROG_GET_NEXT_ID, "=I8x", id - 1)[1][4:8] == struct.pack("=I", id)
    except FileNotFoundError:
        return False


def _info(fd: int, request: bytes) -> bytes:
    """As much of the structure as this kernel has."""
    info = _buffer(request)
    attributes = _bpf(_OBJ_GET_INFO_BY_FD, "=IIQ", fd, len(info), info)[1]
    return info.raw[: struct.unpack_from("=I", attributes, 4)[0]]


def describe(id: int, name: str, typed: bool, loaded: int) -> Program:
    fd = _bpf(_PROG_GET_FD_BY_ID, "=I8x", id)[0]
    try:
        info = _info(fd, bytes(INFO_SIZE))
        fields, request, buffers = info_fields(info), bytearray(INFO_SIZE), {}
        struct.pack_into("=I", request, INFO["func_info_rec_size"][0], 8)
        for key, array in ARRAYS.items():
            count = int(fields[array.count])
            buffers[key] = _buffer(bytes(count * array.item_size))
            struct.pack_into("=I", request, INFO[array.count][0], count)
            struct.pack_into("=Q", request, array.pointer_at, ctypes.addressof(buffers[key]))
        _info(fd, bytes(request))
    finally:
        os.close(fd)
    functions = zip(
        _function_names(name, typed),
        struct.iter_unpack("8s", buffers["prog_tags"].raw),
        struct.iter_unpack("=Q", buffers["jited_ksyms"].raw),
        struct.iter_unpack("=I", buffers["jited_func_lens"].raw),
        strict=False,
    )
    return Program(
        name=name,
        id=id,
        tag=bytes(fields["tag"]).hex(),
        symbols=tuple(
            KernelSymbol(function, tag.hex(), address, size)
            for function, (tag,), (address,), (size,) in functions
        ),
        info=info.hex(),
        arrays={key: buffer.raw.hex() for key, buffer in buffers.items()},
        btf_id=int(fields["btf_id"]),
        btf=_btf(name).hex() if typed else "",
        loaded=loaded,
    )
