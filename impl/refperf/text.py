"""Names and paths, shown so that they cannot act on a terminal or forge a line."""

AS_ASCII = bytes(byte if 0x20 <= byte < 0x7F else ord(".") for byte in range(256))
"""For `bytes.translate`, in a hex dump."""


def printable(name: bytes | str) -> str:
    """Control characters, and bytes that are not UTF-8, become backslash escapes."""
    raw = name.encode(errors="surrogateescape") if isinstance(name, str) else name
    text = raw.decode(errors="backslashreplace")
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
