"""What the reader raises when a file cannot be read as it stands."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from perfconform.perfdata.place import Place


class Gap(NamedTuple):
    """Bytes that the reader passed over."""

    kind: Literal["text", "zeros", "recording", "cut", "unreadable"]
    """`recording` is a second one, and `cut` the start of a record whose end is missing."""
    place: Place
    size: int | None
    """None for all that is left of the compressed records, whose size cannot be known."""


class FormatError(Exception):
    """Bytes that break the format. Every text in it is safe to print."""

    def __init__(
        self,
        rule: str,
        offset: int,
        message: str,
        *,
        expected: object,
        actual: object,
        cause: str | None = None,
        excerpt: tuple[str, ...] = (),
        skipped: Gap | None = None,
        head: bytes = b"",
    ) -> None:
        super().__init__(f"{rule} at {offset:#x}: {message}")
        self.rule = rule
        self.offset = offset
        self.message = message
        self.expected = str(expected)
        self.actual = str(actual)
        self.cause = cause
        self.excerpt = excerpt
        self.skipped = skipped
        """What the reader passed over because of it, if anything."""
        self.head = head
        """The bytes that stand in place of a record's header, if that is the damage. Internal."""


class DecompressionLimitError(Exception):
    """Compressed data expands to more than the limit allows. The file may well be valid."""


OnDamage = Callable[[FormatError], object]

CUT_SHORT = "the file was cut short, by a full disk or an incomplete copy, or the size is wrong"
ZEROED = "room was set aside and never written, as after a crash or a download that broke off"
