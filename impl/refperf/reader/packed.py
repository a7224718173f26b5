"""A recording that was compressed as a whole, with gzip, xz, bzip2 or zstd."""

import bz2
import lzma
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import zstandard

from refperf.errors import RefperfError
from refperf.reader.damage import Damage, Incomplete

ALWAYS_ALLOWED = 64 << 20
MAX_RATIO = 1000
"""The output may reach `ALWAYS_ALLOWED`, or this many times the input if that is more."""

_MAGICS = {
    "gzip": (b"\x1f\x8b",),
    "xz": (b"\xfd7zXZ\0",),
    "bzip2": (b"BZh",),
    "zstd": (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"),
}
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "gzip": lambda: zlib.decompressobj(16 + zlib.MAX_WBITS),
    "xz": lzma.LZMADecompressor,
    "bzip2": bz2.BZ2Decompressor,
    "zstd": lambda: zstandard.ZstdDecompressor().decompressobj(),
}
# gzip and zstd make at most 16 MiB of this much. The other two are told when to pause.
_SIP_BYTES = 512
_PAUSE_BYTES = 1 << 20


def compression_of(start: bytes) -> str | None:
    return next((name for name, magics in _MAGICS.items() if start.startswith(magics)), None)


def unpack(method: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The contents. If the input is cut short, `Incomplete` is raised after all that it gives."""
    taken = given = 0
    stream = None
    try:
        for data in _sips(chunks):
            taken += len(data)
            # Files that were compressed apart may be joined, with zeros between them.
            while data := data if stream else data.lstrip(b"\0"):
                stream = stream or _DECOMPRESSORS[method]()
                for piece in _pieces(stream, data):
                    given += len(piece)
                    if given > (limit := max(ALWAYS_ALLOWED, MAX_RATIO * taken)):
                        raise RefperfError(
                            f"{taken} bytes of {method} data expand past the decompression limit, "
                            f"{limit} bytes; if you trust the file, unpack it with {method} -d"
                        )
                    yield piece
                stream, data = (None, stream.unused_data) if stream.eof else (stream, b"")
    except (OSError, zlib.error, lzma.LZMAError, zstandard.ZstdError) as error:
        if getattr(error, "errno", None):  # bz2 says with a bare OSError that data is bad.
            raise
        raise Damage(given, f"the {method} file is corrupt: {error}") from None
    if stream:
        raise Incomplete(given, f"the {method} file is cut short")


def _sips(chunks: Iterable[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        for at in range(0, len(chunk), _SIP_BYTES):
            yield chunk[at : at + _SIP_BYTES]


def _pieces(stream: Any, data: bytes) -> Iterator[bytes]:
    if not isinstance(stream, lzma.LZMADecompressor | bz2.BZ2Decompressor):
        yield stream.decompress(data)
        return
    yield stream.decompress(data, _PAUSE_BYTES)
    while not stream.eof and (piece := stream.decompress(b"", _PAUSE_BYTES)):
        yield piece
