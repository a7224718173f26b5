"""Names and paths, shown so that they cannot act on a terminal or forge a line."""


def printable(name: bytes | str) -> str:
    """Control characters, and bytes that are not UTF-8, become backslash escapes."""
    raw = name.encode(errors="surrogateescape") if isinstance(name, str) else name
    text = raw.decode(errors="backslashreplace")
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
