"""The registers that a sample can hold, from each architecture's asm/perf_regs.h."""

from refperf.errors import RefperfError


def _numbered(prefix: str, numbers: range) -> list[str]:
    return [f"{prefix}{number}" for number in numbers]


# In the order of their bits. A 64-bit x86 kernel refuses the four segment registers left blank.
_BY_MACHINE = {
    "x86_64": [
        *("ax", "bx", "cx", "dx", "si", "di", "bp", "sp", "ip", "flags", "cs", "ss"),
        *("", "", "", ""),
        *_numbered("r", range(8, 16)),
    ],
    "aarch64": [*_numbered("x", range(30)), "lr", "sp", "pc"],
    "s390x": [*_numbered("r", range(16)), *_numbered("fp", range(16)), "mask", "pc"],
}


def mask(names: str, machine: str) -> int:
    """The bits of the registers in a list such as "ax,SP", or of all if it is empty."""
    if machine not in _BY_MACHINE:
        raise RefperfError(f"registers and DWARF stacks are not supported on {machine}")
    bits = {name: 1 << bit for bit, name in enumerate(_BY_MACHINE[machine]) if name}
    wanted = {name.strip() for name in names.lower().split(",")} if names else set(bits)
    if not wanted <= bits.keys():
        raise ValueError(f"registers of {machine} ({' '.join(bits)})")
    return sum(bits[name] for name in wanted)
