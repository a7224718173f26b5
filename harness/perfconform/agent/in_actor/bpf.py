"""Loading a small BPF program. It is never attached to anything."""

import ctypes
import errno
import os
import resource
import struct
import sys

from perfconform.agent import linux

_PROG_LOAD, _OBJ_GET_INFO_BY_FD, _BTF_LOAD = 5, 15, 18
_SOCKET_FILTER = 1
_MOVE, _CALL, _EXIT, _CALL_OWN_FUNCTION = 0xB7, 0x85, 0x95, 1
_INT, _FUNC, _FUNC_PROTO = 1, 12, 13

Buffer = ctypes.Array[ctypes.c_char]

_REFUSALS = (errno.ENOSYS, errno.EPERM, errno.EINVAL, errno.EOPNOTSUPP)
_DESCRIPTORS: dict[str, int] = {}
"""Those of this process's programs, by name."""


def call(command: int, form: str, *fields: int | bytes | Buffer) -> tuple[int, bytes]:
    """The result, and the attributes as the kernel left them. A buffer stands for its address."""
    values = (f if isinstance(f, int | bytes) else ctypes.addressof(f) for f in fields)
    attributes = buffer_of(struct.pack(form, *values))
    return linux.bpf(command, attributes), attributes.raw


def buffer_of(content: bytes) -> Buffer:
    return ctypes.create_string_buffer(content, len(content))


def info_of(fd: int, request: bytes) -> bytes:
    """As much of the structure as this kernel has."""
    info = buffer_of(request)
    attributes = call(_OBJ_GET_INFO_BY_FD, "=IIQ", fd, len(info), info)[1]
    return info.raw[: struct.unpack_from("=I", attributes, 4)[0]]


def _instruction(code: int, source: int = 0, immediate: int = 0) -> bytes:
    registers = source << 4 if sys.byteorder == "little" else source
    return struct.pack("=BBhi", code, registers, 0, immediate)


def function_names(name: str, typed: bool) -> list[str]:
    """Without types, the kernel calls the one function after its program."""
    return [f"{name}_outer", f"{name}_inner"] if typed else [name]


def btf_of(name: str) -> bytes:
    """The types `int` and `int (void)`, and the two functions."""
    words = ["", "int", *function_names(name, typed=True)]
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


def _load(name: str, typed: bool) -> int:
    """Give its descriptor. A random constant sets its tags apart from those of any other run."""
    move = _instruction(_MOVE, immediate=int.from_bytes(os.urandom(4), signed=True))
    code = move + _instruction(_EXIT)
    types, functions = 0, b""
    if typed:
        code = move + _instruction(_CALL, _CALL_OWN_FUNCTION, 1) + _instruction(_EXIT) + code
        btf = btf_of(name)
        types = call(_BTF_LOAD, "=Q8xI12x", buffer_of(btf), len(btf))[0]
        functions = struct.pack("=4I", 0, 3, 3, 4)  # each one's first instruction, and its type
    try:
        return call(
            _PROG_LOAD,
            "=IIQQ24x16s8xIIQI4x",
            *(_SOCKET_FILTER, len(code) // 8, buffer_of(code), buffer_of(b"MIT\0"), name.encode()),
            *((types, 8, buffer_of(functions), 2) if typed else (0, 0, 0, 0)),
        )[0]
    finally:
        if typed:
            os.close(types)


def load(name: str, btf: bool) -> int:
    """The program's id, or minus the error with which the kernel refuses."""
    _allow_locked_memory()
    try:
        _DESCRIPTORS[name] = _load(name, btf)
    except OSError as error:
        if error.errno in _REFUSALS:
            return -error.errno
        raise
    return int(struct.unpack("=4xI", info_of(_DESCRIPTORS[name], bytes(8)))[0])


def _allow_locked_memory() -> None:
    """Before Linux 5.11, a program counts as that."""
    most = resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]
    try:
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (resource.RLIM_INFINITY,) * 2)
    except (OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (most, most))


def unload(name: str) -> None:
    os.close(_DESCRIPTORS.pop(name))
