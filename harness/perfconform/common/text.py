"""Showing bytes that a recording or a tool chose, without letting them act on a terminal."""

from collections.abc import Sequence


def printable(text: str | bytes) -> str:
    """Escape control characters and bytes that are not UTF-8. The result is one line."""
    if isinstance(text, bytes):
        text = text.decode(errors="surrogateescape")
    return text if text.isprintable() else "".join(map(_escape, text))


def quoted(text: str | bytes) -> str:
    """A name in double quotes, such that two different names never look the same."""
    if isinstance(text, bytes):
        text = text.decode(errors="surrogateescape")
    return '"' + printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def count(number: int, noun: str) -> str:
    """`1 record`, `2 records`."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def common_start(one: Sequence[object], other: Sequence[object]) -> int:
    """How many bytes or characters two texts have in common before they differ."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def distinct(names: Sequence[str], mark: str) -> list[str]:
    """Each name that repeats an earlier one gets the mark, and the lowest free number from 2."""
    given: list[str] = []
    for name in names:
        numbered = (f"{name}{mark}{number}" for number in range(2, 2 * len(names) + 2))
        given.append(
            next(n for n in numbered if n not in (*names, *given)) if name in given else name
        )
    return given


def _escape(char: str) -> str:
    if char.isprintable():
        return char
    if "\udc80" <= char <= "\udcff":
        return f"\\x{ord(char) - 0xDC00:02x}"
    return char.encode("unicode_escape").decode()


def as_bytes(text: str) -> bytes:
    """The bytes of a name in a scenario or in evidence, whatever this machine's locale."""
    return text.encode(errors="surrogateescape")


def as_text(name: bytes) -> str:
    return name.decode(errors="surrogateescape")
