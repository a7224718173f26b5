"""Names from a recording, shown so that they cannot act on a terminal or forge a line."""

from refperf import errors


def printable(name: bytes) -> str:
    """Control characters, and bytes that are not UTF-8, become backslash escapes."""
    text = name.decode(errors="backslashreplace")
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def warn(message: bytes) -> None:
    errors.warn(printable(message))


def signed(value: int, bits: int = 32) -> int:
    """The format has pids and CPUs as unsigned numbers, but means -1 by all ones."""
    return value - (value >> bits - 1 << bits)


def c_hex(value: int) -> str:
    """As printf's %#x, which gives zero no prefix."""
    return hex(value) if value else "0"
