"""A recording that was compressed as a whole, with gzip, xz, bzip2 or zstd."""

import io
from collections.abc import Callable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, BinaryIO, cast

from perfconform.perfdata.compression import STEP, Allowance
from perfconform.perfdata.damage import CUT_SHORT, FormatError, OnDamage
from perfconform.perfdata.excerpt import annotate
from perfconform.perfdata.fields import Span

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

METHODS = {
    b"\x1f\x8b": "gzip",
    b"\xfd7zXZ\0": "xz",
    b"BZh": "bzip2",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x50\x2a\x4d\x18": "zstd",  # pzstd starts with a frame that holds no data.
}
LONGEST_MAGIC = max(map(len, METHODS))

_PIECE = 1 << 16


def method_of(head: bytes) -> str | None:
    return next((name for magic, name in METHODS.items() if head.startswith(magic)), None)


def unpacked(head: bytes, rest: BinaryIO, allowance: Allowance, on_damage: OnDamage) -> BinaryIO:
    """The bytes in a compressed file. At damage they end, after a call of `on_damage`."""

    def counted() -> Iterator[bytes]:
        for piece in chain([head], iter(lambda: rest.read(_PIECE), b"")):
            allowance.spend(len(piece), 0)
            yield piece

    return _as_file(_unpack(head, _as_file(counted()), allowance, on_damage))


def _unpack(
    head: bytes, file: BinaryIO, allowance: Allowance, on_damage: OnDamage
) -> Iterator[bytes]:
    # Most files need none of these, and the imports show in the time of a check.
    import bz2
    import gzip
    import lzma
    import zlib

    import zstandard

    method, size = str(method_of(head)), 0
    if method == "zstd":
        pieces = _zstd_frames(file)
    else:
        opener = {"gzip": gzip.open, "xz": lzma.open, "bzip2": bz2.open}[method]
        stream = cast(Callable[[BinaryIO], io.BufferedIOBase], opener)(file)
        pieces = iter(lambda: stream.read1(_PIECE), b"")
    try:
        for piece in pieces:
            size += len(piece)
            allowance.spend(0, len(piece))
            yield piece
        return
    except EOFError:
        problem, actual, cause = "cut short", "no end mark", CUT_SHORT
    except (OSError, zlib.error, lzma.LZMAError, zstandard.ZstdError) as error:
        if getattr(error, "errno", None):  # The disk's fault, not the data's.
            raise
        problem, actual = "corrupt", str(error)
        cause = "it changed after it was compressed, so what it does give may be wrong too"
    on_damage(
        FormatError(
            "compressed.file",
            size,
            f"the {method} file is {problem}: it gives {size} bytes, and then no more",
            expected="compressed data that is whole",
            actual=actual,
            cause=cause,
            excerpt=annotate(head, 0, [Span(f"({method})", 0, len(head), None)], 0),
        )
    )


def _zstd_frames(file: BinaryIO) -> Iterator[bytes]:
    """zstandard's own reader does not say that a frame is cut short."""
    import zstandard

    decompressor, frame, data = zstandard.ZstdDecompressor(), None, b""
    while data := data or file.read(STEP):
        frame = frame or decompressor.decompressobj()
        if piece := frame.decompress(data):
            yield piece
        frame, data = (None, frame.unused_data) if frame.eof else (frame, b"")
    if frame:
        raise EOFError


def _as_file(pieces: Iterator[bytes]) -> BinaryIO:
    return io.BufferedReader(_Pieces(pieces))


class _Pieces(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = pieces
        self._piece = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        piece = self._piece or memoryview(next(self._pieces, b""))
        size = min(len(view), len(piece))
        view[:size], self._piece = piece[:size], piece[size:]
        return size
