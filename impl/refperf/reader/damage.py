"""What is raised for a recording that does not follow the format."""

from refperf.errors import RefperfError


class Damage(RefperfError):
    """The bytes at `offset` cannot be what the format says they are."""

    def __init__(self, offset: int, cause: str, file: str = "") -> None:
        super().__init__(offset, cause, file)
        self.offset = offset
        self.cause = cause
        self.file = file
        """In directory mode, the name of the file that holds the offset."""

    def __str__(self) -> str:
        where = f"{self.file}, offset" if self.file else "offset"
        return f"{where} {self.offset:#x} ({self.offset}): {self.cause}"


class Incomplete(Damage):
    """An unfinished recording, or trailing text. It is raised after every whole record."""


class Malformed(Exception):
    """A cause without an offset. Whoever knows where the bytes came from makes it a `Damage`."""
