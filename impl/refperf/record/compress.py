"""-z: the kernel's records as one endless zstd frame, cut into COMPRESSED records.

The newer COMPRESSED2 says the same with a length field, but perf 6.12 and older refuse it.
"""

import struct
from itertools import pairwise

from refperf import abi
from refperf.abi import RecordType
from refperf.errors import RefperfError
from refperf.record import records

_CHUNK = abi.RECORD_MAX - 128  # Even if it does not shrink, this much fits in a record.
_LARGEST_CHUNK = 128 << 10  # Readers size their buffer by it; it covers a chunk and a record more.
_EMPTY_BLOCK = bytes(3)
_ZSTD = 1


class Compressor:
    def __init__(self, level: int) -> None:
        try:
            import zstandard
        except ImportError:
            raise RefperfError("-z needs the Python package zstandard") from None
        self._level = level
        self._stream = zstandard.ZstdCompressor(level=level).compressobj()
        self._flush_block = zstandard.COMPRESSOBJ_FLUSH_BLOCK
        self._total = self
        self.original_size = 0
        self._compressed_size = 0

    def for_another_file(self) -> "Compressor":
        """One with a frame of its own, whose sizes count towards this one's."""
        other = Compressor(self._level)
        other._total = self
        return other

    @property
    def ratio(self) -> float:
        return self.original_size / (self._compressed_size or 1)

    def feature(self) -> bytes:
        return struct.pack("=5I", 0, _ZSTD, self._level, round(self.ratio), _LARGEST_CHUNK)

    def compress(self, data: bytes) -> bytes:
        """Chunks end where records do, so a file that is cut after any chunk is whole.

        Only a record that is larger than a chunk, as with the largest DWARF stack, spans two.
        """
        cuts = [0]
        previous = 0
        for end in records.boundaries(data):
            if end - cuts[-1] > _CHUNK and previous > cuts[-1]:
                cuts.append(previous)
            if end - cuts[-1] > _CHUNK:
                cuts += [(previous + end) // 2, end]
            previous = end
        pieces = (data[start:end] for start, end in pairwise([*cuts, len(data)]))
        return b"".join(self._chunk(piece) for piece in pieces if piece)

    def _chunk(self, data: bytes) -> bytes:
        body = self._stream.compress(data) + self._stream.flush(self._flush_block)
        # The record has no room for padding, but the stream has.
        while len(body) % 8:
            body += _EMPTY_BLOCK
        self._total.original_size += len(data)
        self._total._compressed_size += len(body)
        return records.record(RecordType.COMPRESSED, body)
