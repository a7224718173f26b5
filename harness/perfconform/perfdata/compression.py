"""The one zstd stream that the COMPRESSED and COMPRESSED2 records of a file carry between them."""

from collections.abc import Iterator

from perfconform.perfdata.damage import DecompressionLimitError, FormatError, Gap
from perfconform.perfdata.record import Record
from perfconform.perfdata.source import WINDOW

FREE_BYTES = 64 << 20
MAX_RATIO = 1000
"""By default the output may reach `FREE_BYTES`, or this many times the input if that is more."""

STEP = 256
"""Four bytes of zstd can stand for 128 KiB, so this much input gives at most 8 MiB."""


class Allowance:
    """How far one pass over a recording may expand it."""

    def __init__(self, limit: int | None, around: "Allowance | None" = None) -> None:
        """`around` is that of a compressed file, whose size then counts as the input."""
        self._input = around or self
        self._limit = limit
        self._read = self._written = 0

    def spend(self, read: int, written: int) -> None:
        self._read += read
        self._written += written
        taken = self._input._read
        limit = max(FREE_BYTES, MAX_RATIO * taken) if self._limit is None else self._limit
        if self._written > limit:
            raise DecompressionLimitError(
                f"{taken} compressed bytes expand past the decompression limit, {limit} bytes"
            )


class Decompressor:
    def __init__(self, allowance: Allowance) -> None:
        import zstandard  # Most files need none, and the import shows in the time of a check.

        self._stream = zstandard.ZstdDecompressor().decompressobj(read_across_frames=True)
        self._error = zstandard.ZstdError
        self._allowance = allowance

    def expand(self, container: Record) -> Iterator[bytes]:
        data = container["data"]
        output = bytearray()
        for at in range(0, len(data), STEP):
            step, before = data[at : at + STEP], len(output)
            try:
                output += self._stream.decompress(step)
            except self._error as error:
                yield bytes(output)
                raise FormatError(
                    "compressed.stream",
                    container.offset,
                    f"{container} cannot be decompressed, nor any after it",
                    expected="the next part of a zstd stream",
                    actual=error,
                    excerpt=container.excerpt("data"),
                    skipped=Gap("unreadable", container.place, None),
                ) from None
            self._allowance.spend(len(step), len(output) - before)
            if len(output) >= WINDOW:
                yield bytes(output)
                output.clear()
        yield bytes(output)
