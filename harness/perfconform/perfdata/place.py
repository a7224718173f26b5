"""Where bytes are stored, which takes more than an offset if they are compressed."""

from typing import NamedTuple


class Place(NamedTuple):
    """Where bytes are stored."""

    offset: int
    """In the file. For compressed bytes, the offset of the record that carries them."""
    inner_offset: int | None = None
    """In the decompressed stream, for compressed bytes."""
    file: str | None = None
    """`data.N`, for bytes in one of the other files of a directory."""

    def advanced(self, distance: int) -> "Place":
        if self.inner_offset is None:
            return self._replace(offset=self.offset + distance)
        return self._replace(inner_offset=self.inner_offset + distance)

    @property
    def base(self) -> int:
        """The offset that an excerpt shows."""
        return self.offset if self.inner_offset is None else self.inner_offset

    def __str__(self) -> str:
        inner = "" if self.inner_offset is None else f" ({self.inner_offset:#x} once decompressed)"
        return f"{self.offset:#x}{inner}" + (f" of {self.file}" if self.file else "")
