"""What the numbers in a file stand for: flags, kinds and markers, by name."""

from collections.abc import Iterator, Mapping

from perfconform.perfdata.constants import (
    MISC_CPUMODE_MASK,
    ReadFormat,
    SampleType,
    flag_names,
    type_name,
)
from perfconform.perfdata.features import name_of

FLAG_FIELDS = ("header.misc", "prot", "flags")
"""The fields of a record that are sets of flags."""

_words = str.split
_CPUMODES = _words("UNKNOWN KERNEL USER HYPERVISOR GUEST_KERNEL GUEST_USER")
_MAP_MISC = {12: "PROC_MAP_PARSE_TIMEOUT", 13: "MMAP_DATA", 14: "MMAP_BUILD_ID"}
_MAP_FLAGS = {
    0: "SHARED",
    1: "PRIVATE",
    11: "DENYWRITE",
    12: "EXECUTABLE",
    13: "LOCKED",
    18: "HUGETLB",
}
"""Those that the kernel writes, by the numbers of x86, arm64, riscv and s390."""
_SWITCH_MISC = {13: "SWITCH_OUT", 14: "SWITCH_OUT_PREEMPT"}
_MISC: Mapping[str, Mapping[int, str]] = {
    "MMAP": _MAP_MISC,
    "MMAP2": _MAP_MISC,
    "COMM": {13: "COMM_EXEC"},
    "FORK": {13: "FORK_EXEC"},
    "SAMPLE": {14: "EXACT_IP"},
    "SWITCH": _SWITCH_MISC,
    "SWITCH_CPU_WIDE": _SWITCH_MISC,
    "HEADER_BUILD_ID": {15: "BUILD_ID_SIZE"},
    "build_id": {15: "BUILD_ID_SIZE"},
}
_BRANCHES = """
    USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK IND_JUMP
    CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS
"""
_BITS: Mapping[tuple[str, str], Mapping[int, str]] = {
    ("MMAP2", "prot"): dict(enumerate(_words("READ WRITE EXEC"))),
    ("MMAP2", "flags"): _MAP_FLAGS,
    ("AUX", "flags"): dict(enumerate(_words("TRUNCATED OVERWRITE PARTIAL COLLISION"))),
    ("KSYMBOL", "flags"): {0: "UNREGISTER"},
    ("attribute", "branch_sample_type"): dict(enumerate(_words(_BRANCHES))),
}
_NUMBERS = {
    ("attribute", "type"): _words("HARDWARE SOFTWARE TRACEPOINT HW_CACHE RAW BREAKPOINT"),
    ("KSYMBOL", "ksym_type"): _words("UNKNOWN BPF OOL"),
    ("BPF_EVENT", "type"): _words("UNKNOWN PROG_LOAD PROG_UNLOAD"),
    ("EVENT_UPDATE", "type"): _words("UNIT SCALE NAME CPUS"),
    ("STAT_ROUND", "type"): _words("INTERVAL FINAL"),
}
_CONTEXTS = {
    2**64 - 32: "HV",
    2**64 - 128: "KERNEL",
    2**64 - 512: "USER",
    2**64 - 640: "USER_DEFERRED",
    2**64 - 2048: "GUEST",
    2**64 - 2176: "GUEST_KERNEL",
    2**64 - 2560: "GUEST_USER",
}
"""The marks in a call chain that say whose frames follow."""


def last_name(path: str) -> str:
    """`ino` for `link_info[3].ino`, and `callchain` for `callchain[0]`."""
    return path.rpartition(".")[2].partition("[")[0]


def meaning(owner: str, path: str, value: object) -> str | None:
    """What a number stands for. `owner` is a record type's name, a feature's, or `attribute`."""
    name = last_name(path)
    if not isinstance(value, int) or owner == "tracepoint":
        return None
    if path == "header.type":
        return type_name(value)
    if name == "feat_id":
        return name_of(value).upper()
    if name == "misc":
        mode = value & MISC_CPUMODE_MASK
        modes = [_CPUMODES[mode] if mode < len(_CPUMODES) else hex(mode)] * bool(mode)
        return "|".join([*modes, *_bit_names(_MISC.get(owner, {}), value - mode)]) or None
    if name in ("callchain", "ips"):
        return _CONTEXTS.get(value)
    if name in ("sample_type", "read_format") and value:
        return flag_names(SampleType if name == "sample_type" else ReadFormat, value)
    if bits := _BITS.get((owner, path)):
        return "|".join(_bit_names(bits, value)) or None
    names = _NUMBERS.get((owner, path), [])
    return names[value] if 0 <= value < len(names) else None


def _bit_names(names: Mapping[int, str], value: int) -> Iterator[str]:
    yield from (name for bit, name in names.items() if value >> bit & 1)
    if unknown := value & ~sum(1 << bit for bit in names):
        yield hex(unknown)
