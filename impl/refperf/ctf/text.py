"""Making text of the bytes that a recording holds."""


def as_text(name: bytes) -> str:
    """Printable UTF-8 stays. Any other byte becomes `\\xNN`, as perf writes a newline."""
    text = name.decode(errors="backslashreplace")
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() else "".join(f"\\x{byte:02x}" for byte in char.encode())
        for char in text
    )


def encode_string(field: bytes) -> bytes:
    """A CTF string of what comes before the first NUL."""
    return as_text(field.partition(b"\0")[0]).encode() + b"\0"
