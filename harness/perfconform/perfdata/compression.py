"""The one zstd stream that the COMPRESSED and COMPRESSED2 records of a file carry between them."""

from collections.abc import Iterator

from perfconform.perfdata.damage import CUT_SHORT, DecompressionLimitError, FormatError, Gap
from perfconform.perfdata.record import Record
from perfconform.perfdata.source import WINDOW

FREE_BYTES = 64 << 20
MAX_RATIO = 1000
"""By default the output may reach `FREE_BYTES`, or this many times the input if that is more."""

STEP = 256
"""Four bytes of zstd can stand for 128 KiB, so this much input gives at most 8 MiB."""

_PROBE = b"probe"
_PROBE_HEADER = (len(_PROBE) << 3).to_bytes(3, "little")
"""That of a block which is stored as it is, and is not the last."""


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
        self._given = 0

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
            self._given += len(output) - before
            self._allowance.spend(len(step), len(output) - before)
            if len(output) >= WINDOW:
                yield bytes(output)
                output.clear()
        yield bytes(output)

    def finish(self, last: Record) -> None:
        """zstd keeps an unfinished block to itself, without a word. A probe shows that it has."""
        try:
            whole = self._stream.decompress(_PROBE_HEADER + _PROBE) == _PROBE
        except self._error as error:
            # After the end of a frame, zstd takes the probe for a bad start of the next.
            whole = "Unknown frame descriptor" in str(error)
        if not whole:
            raise FormatError(
                "compressed.stream",
                last.offset,
                f"the compressed data ends inside a zstd block, with the {last}",
                expected="the rest of the block",
                actual="no more compressed records",
                cause=CUT_SHORT,
                excerpt=last.excerpt("data"),
                skipped=Gap("cut", last.place._replace(inner_offset=self._given), None),
            )
