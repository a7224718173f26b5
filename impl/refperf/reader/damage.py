"""What is raised for a recording that does not follow the format."""

from refperf.errors import RefperfError


class Damage(RefperfError):
    """The bytes at `offset` cannot be what the format says they are."""

    def __init__(self, offset: int, cause: str, file: str = "") -> None:
        """In directory mode, `file` is the name of the file that holds the offset."""
        where = f"{file}, offset" if file else "offset"
        super().__init__(f"{where} {offset:#x} ({offset}): {cause}")


class Incomplete(Damage):
    """A lost end, a broken feature or stray text. It is raised after every whole record."""


class Malformed(Exception):
    """A cause without an offset. Whoever knows where the bytes came from makes it a `Damage`."""
