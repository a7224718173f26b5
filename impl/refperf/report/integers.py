"""Numbers as perf prints them."""


def signed(value: int, bits: int = 32) -> int:
    """The format has pids and CPUs as unsigned numbers, but means -1 by all ones."""
    return value - (value >> bits - 1 << bits)


def c_hex(value: int) -> str:
    """As printf's %#x, which gives zero no prefix."""
    return hex(value) if value else "0"
