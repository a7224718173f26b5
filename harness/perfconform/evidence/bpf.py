"""A BPF program that a step loaded, as the kernel then described it."""

import struct
from dataclasses import dataclass

INFO_SIZE = 232
INFO = {
    "type": (0, "I"),
    "id": (4, "I"),
    "tag": (8, "8s"),
    "jited_prog_len": (16, "I"),
    "xlated_prog_len": (20, "I"),
    "load_time": (40, "Q"),
    "created_by_uid": (48, "I"),
    "nr_map_ids": (52, "I"),
    "name": (64, "16s"),
    "ifindex": (80, "I"),
    "gpl_compatible": (84, "I"),
    "netns_dev": (88, "Q"),
    "netns_ino": (96, "Q"),
    "nr_jited_ksyms": (104, "I"),
    "nr_jited_func_lens": (108, "I"),
    "btf_id": (128, "I"),
    "func_info_rec_size": (132, "I"),
    "nr_func_info": (144, "I"),
    "nr_line_info": (148, "I"),
    "nr_jited_line_info": (168, "I"),
    "line_info_rec_size": (172, "I"),
    "jited_line_info_rec_size": (176, "I"),
    "nr_prog_tags": (180, "I"),
    "run_time_ns": (192, "Q"),
    "run_cnt": (200, "Q"),
    "recursion_misses": (208, "Q"),
    "verified_insns": (216, "I"),
    "attach_btf_obj_id": (220, "I"),
    "attach_btf_id": (224, "I"),
}
"""The offset and form of each field of `struct bpf_prog_info` that is not a pointer."""


@dataclass(frozen=True)
class Array:
    """One that `struct bpf_prog_info` points to."""

    bit: int
    """Which bit of `arrays` announces it in the BPF_PROG_INFO feature."""
    pointer_at: int
    count: str
    item_size: int


ARRAYS = {
    "jited_prog_insns": Array(0, 24, "jited_prog_len", 1),
    "xlated_prog_insns": Array(1, 32, "xlated_prog_len", 1),
    "jited_ksyms": Array(3, 112, "nr_jited_ksyms", 8),
    "jited_func_lens": Array(4, 120, "nr_jited_func_lens", 4),
    "func_info": Array(5, 136, "nr_func_info", 8),
    "prog_tags": Array(8, 184, "nr_prog_tags", 8),
}
"""A step's program has no maps and no line numbers, so the other arrays are empty."""


@dataclass(frozen=True)
class KernelSymbol:
    function: str
    tag: str
    address: int
    size: int


@dataclass(frozen=True)
class Program:
    """All bytes are in hex."""

    name: str
    id: int
    tag: str
    symbols: tuple[KernelSymbol, ...]
    """One for each of its functions."""
    info: str
    arrays: dict[str, str]
    btf_id: int
    btf: str
    """Its type information, if it has any."""
    loaded: int
    unloaded: int | None = None
    """Both are indexes into the acts."""


def info_fields(info: bytes, prefix: str = "=") -> dict[str, int | bytes]:
    """Those that an `info` of this length has. `prefix` is the byte order, as for `struct`."""
    return {
        name: struct.unpack_from(prefix + form, info, at)[0]
        for name, (at, form) in INFO.items()
        if at + struct.calcsize(form) <= len(info)
    }
