"""What the reader raises when a file cannot be read as it stands."""

from collections.abc import Callable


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
    ) -> None:
        super().__init__(f"{rule} at {offset:#x}: {message}")
        self.rule = rule
        self.offset = offset
        self.message = message
        self.expected = str(expected)
        self.actual = str(actual)
        self.cause = cause
        self.excerpt = excerpt


class DecompressionLimitError(Exception):
    """Compressed records expand to more than the limit allows. The file may well be valid."""


OnDamage = Callable[[FormatError], object]

CUT_SHORT = "the file was cut short, by a full disk or an incomplete copy, or the size is wrong"
