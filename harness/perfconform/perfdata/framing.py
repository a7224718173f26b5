"""Cutting a stream of bytes into records.

Following each `size` to the next header is too slow in Python for millions of samples. So numpy
finds every word of a chunk that could be a header, and notes where one such word does not lead to
the next. From a true boundary, all the words up to that break are true headers. Any other record
is stepped over by hand.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfconform.perfdata import layouts
from perfconform.perfdata.constants import RECORD_HEADER_SIZE, ByteOrder, RecordType, type_name
from perfconform.perfdata.damage import CUT_SHORT, FormatError
from perfconform.perfdata.excerpt import annotate, is_text, show
from perfconform.perfdata.fields import STRUCT_PREFIX, Cursor, Span
from perfconform.perfdata.record import HEADER, Place

Indexes = NDArray[np.intp]

SIGNIFICANT = frozenset(
    {
        RecordType.HEADER_ATTR,
        RecordType.HEADER_TRACING_DATA,
        RecordType.AUXTRACE,
        RecordType.EVENT_UPDATE,
        RecordType.HEADER_FEATURE,
        RecordType.COMPRESSED,
        RecordType.COMPRESSED2,
        RecordType.SIMPLEPERF_EVENT_ID,
    }
)
"""Records that change how the rest is read. Each makes a run of its own."""

LONGEST_TRACING_DATA = 64 << 20
_SMALL_TYPES = 128
_PLAIN = np.array([type not in SIGNIFICANT for type in range(_SMALL_TYPES)])
_WORTH_A_SEARCH = 2048


class Run(NamedTuple):
    """Whole records that follow one another."""

    data: memoryview
    starts: Indexes
    position: int
    """Where `data` starts in the stream."""
    significant: int = 0
    """The type of its one record, if that is significant."""


def payload_size(raw: bytes | memoryview, order: ByteOrder) -> int:
    """How many bytes follow a record without being counted in its `header.size`."""
    type, _, size = HEADER[order].unpack_from(raw)
    if type == RecordType.AUXTRACE and size >= 16:
        return int.from_bytes(raw[8:16], order)
    if type == RecordType.HEADER_TRACING_DATA and size >= 12 and not holds_payload(raw, order):
        return int.from_bytes(raw[8:12], order)
    return 0


def holds_payload(raw: bytes | memoryview, order: ByteOrder) -> bool:
    """Whether a HEADER_TRACING_DATA record has its payload inside, as simpleperf writes it."""
    return len(raw) > 16 and len(raw) >= 12 + int.from_bytes(raw[8:12], order)


class _Chains:
    """The words of a chunk that could be headers of plain records, at one alignment."""

    def __init__(self, data: bytes, phase: int, order: ByteOrder) -> None:
        count = (len(data) - phase) // 8
        words = np.frombuffer(data, "<u8", count, phase)
        # A type below 128 and a size that is a multiple of 8, in the bytes as they are stored.
        mask = int.from_bytes(HEADER[order].pack(2**32 - _SMALL_TYPES, 0, 7), "little")
        # The size is in the last two bytes, and is not 0.
        found = np.flatnonzero(((words & np.uint64(mask)) == 0) & (words >= np.uint64(1 << 48)))
        headers = words[found]
        prefix = STRUCT_PREFIX[order]
        starts = found * 8 + phase
        ends = starts + headers.view(prefix + "u2")[3::4]
        usable = _PLAIN[headers.view(prefix + "u4")[::2]] & (ends <= len(data))
        self._starts, self._ends = starts[usable], ends[usable]
        breaks = np.flatnonzero(self._ends[:-1] != self._starts[1:])
        self._breaks: list[int] = [*breaks.tolist(), len(self._starts) - 1]

    def follow(self, at: int) -> tuple[Indexes, int] | None:
        """The records that chain from the boundary `at`, and where the last one ends."""
        first = int(self._starts.searchsorted(at))
        if first == len(self._starts) or self._starts[first] != at:
            return None
        last = self._breaks[bisect_left(self._breaks, first)]
        return self._starts[first : last + 1], int(self._ends[last])


class Splitter:
    """Takes a stream in chunks of any size. Raises `FormatError` where it cannot go on."""

    def __init__(
        self,
        order: ByteOrder,
        position: int,
        place_of: Callable[[int], Place],
        on_tracing_data: Callable[[bytes, Place], object],
    ) -> None:
        self._order: ByteOrder = order
        self._position = position
        """Where `_pending` starts in the stream."""
        self._place_of = place_of
        self._on_tracing_data = on_tracing_data
        self._pending = b""
        self._owed = 0
        """How much is still to come of the payload of `_owner`."""
        self._owner = b"", 0
        self._tracing_data: bytearray | None = None

    def feed(self, chunk: bytes) -> Iterator[Run]:
        data = self._pending + chunk
        view, chains = memoryview(data), dict[int, _Chains]()
        at = self._pass_payload(view)
        while not self._owed:
            starts, end = self._plain_records(data, at, chains)
            if end > at:
                yield Run(view[at:end], starts - at, self._position + at)
                at = end
            if len(data) - at < RECORD_HEADER_SIZE:
                break
            type, _, size = HEADER[self._order].unpack_from(data, at)
            if size < RECORD_HEADER_SIZE or is_text(data[at : at + RECORD_HEADER_SIZE]):
                raise self._no_record(data[at:], self._position + at)
            if at + size > len(data):
                break
            raw = view[at : at + size]
            yield Run(raw, np.zeros(1, np.intp), self._position + at, type)
            self._owed, self._owner = (
                payload_size(raw, self._order),
                (bytes(raw), self._position + at),
            )
            wanted = (
                type == RecordType.HEADER_TRACING_DATA and 0 < self._owed <= LONGEST_TRACING_DATA
            )
            self._tracing_data = bytearray() if wanted else None
            at += size
            at += self._pass_payload(view[at:])
        self._pending = data[at:]
        self._position += at

    def finish(self) -> None:
        if self._owed:
            raw, position = self._owner
            size = payload_size(raw, self._order)
            problem = f"is followed by {size - self._owed} of the {size} bytes of its payload"
            raise self._bad_size(
                raw, position, problem, f"{size} bytes", size - self._owed, CUT_SHORT
            )
        if self._pending:
            raise self._no_record(self._pending, self._position)

    def _plain_records(
        self, data: bytes, at: int, chains: dict[int, _Chains]
    ) -> tuple[Indexes, int]:
        parts: list[Indexes | list[int]] = []
        by_hand: list[int] = []
        while len(data) - at >= RECORD_HEADER_SIZE:
            type, _, size = HEADER[self._order].unpack_from(data, at)
            if type in SIGNIFICANT or not RECORD_HEADER_SIZE <= size <= len(data) - at:
                break
            if type < _SMALL_TYPES and size % 8 == 0 and len(data) - at >= _WORTH_A_SEARCH:
                if at % 8 not in chains:
                    chains[at % 8] = _Chains(data, at % 8, self._order)
                if chain := chains[at % 8].follow(at):
                    parts += by_hand, chain[0]
                    by_hand, at = [], chain[1]
                    continue
            if type > 0xFFFF and is_text(data[at : at + RECORD_HEADER_SIZE]):
                break
            by_hand.append(at)
            at += size
        arrays = [np.asarray(part, np.intp) for part in (*parts, by_hand)]
        return np.concatenate(arrays), at

    def _pass_payload(self, data: memoryview) -> int:
        size = min(self._owed, len(data))
        self._owed -= size
        if self._tracing_data is not None:
            self._tracing_data += data[:size]
            if not self._owed:
                raw, position = self._owner
                self._on_tracing_data(
                    bytes(self._tracing_data), self._place_of(position + len(raw))
                )
                self._tracing_data = None
        return size

    def _no_record(self, rest: bytes, position: int) -> FormatError:
        if is_text(rest[:RECORD_HEADER_SIZE]):
            return stray_text(rest, self._place_of(position))
        if len(rest) < RECORD_HEADER_SIZE:
            problem = f"has only {len(rest)} of the {RECORD_HEADER_SIZE} bytes of its header"
            return self._bad_size(
                rest, position, problem, "a whole header", f"{len(rest)} bytes", CUT_SHORT
            )
        size = HEADER[self._order].unpack_from(rest)[2]
        if size < RECORD_HEADER_SIZE:
            problem = f"has size {size}, so the records after it cannot be found"
            cause = "it was overwritten, or the size of the record before it is wrong"
            return self._bad_size(
                rest, position, problem, f"at least {RECORD_HEADER_SIZE}", size, cause
            )
        problem = f"has size {size}, and the data ends {len(rest)} bytes after its start"
        return self._bad_size(rest, position, problem, f"at most {len(rest)}", size, CUT_SHORT)

    def _bad_size(
        self, raw: bytes, position: int, problem: str, expected: str, actual: object, cause: str
    ) -> FormatError:
        place = self._place_of(position)
        spans: list[Span] = []
        name = "the"
        if len(raw) >= RECORD_HEADER_SIZE:
            header = Cursor(raw, self._order, 0, len(raw), spans.append).read(
                "header", layouts.HEADER
            )
            name = type_name(header["type"])
        spans.append(Span("(not decoded)", RECORD_HEADER_SIZE * bool(spans), len(raw), None))
        return FormatError(
            "record.size",
            place.offset,
            f"{name} record at {place} {problem}",
            expected=expected,
            actual=actual,
            cause=cause,
            excerpt=annotate(raw, place.base, spans, 6),
        )


def stray_text(text: bytes, place: Place) -> FormatError:
    text = text.partition(b"\0")[0]
    return FormatError(
        "file.stray-text",
        place.offset,
        f"there is text at {place}: {show(text)}",
        expected="a record, or the end of the file",
        actual=show(text),
        cause="messages of the recorder or the workload went into the same file, as with 2>&1",
        excerpt=annotate(text, place.base, [Span("text", 0, len(text), text)], 0),
    )
