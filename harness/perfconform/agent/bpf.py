"""Asking the kernel about a BPF program that an actor has loaded."""

import ctypes
import os
import struct

from perfconform.agent.in_actor import bpf as in_actor
from perfconform.evidence.bpf import ARRAYS, INFO, INFO_SIZE, KernelSymbol, Program, info_fields

_PROG_GET_NEXT_ID, _PROG_GET_FD_BY_ID = 11, 13


def exists(id: int) -> bool:
    """Asked in a way that does not keep the program alive."""
    try:
        return in_actor.call(_PROG_GET_NEXT_ID, "=I8x", id - 1)[1][4:8] == struct.pack("=I", id)
    except FileNotFoundError:
        return False


def describe(id: int, name: str, typed: bool, loaded: int) -> Program:
    fd = in_actor.call(_PROG_GET_FD_BY_ID, "=I8x", id)[0]
    try:
        info = in_actor.info_of(fd, bytes(INFO_SIZE))
        fields, request, buffers = info_fields(info), bytearray(INFO_SIZE), {}
        struct.pack_into("=I", request, INFO["func_info_rec_size"][0], 8)
        for key, array in ARRAYS.items():
            count = int(fields[array.count])
            buffers[key] = in_actor.buffer_of(bytes(count * array.item_size))
            struct.pack_into("=I", request, INFO[array.count][0], count)
            struct.pack_into("=Q", request, array.pointer_at, ctypes.addressof(buffers[key]))
        in_actor.info_of(fd, bytes(request))
    finally:
        os.close(fd)
    functions = zip(
        in_actor.function_names(name, typed),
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
        btf=in_actor.btf_of(name).hex() if typed else "",
        loaded=loaded,
    )
