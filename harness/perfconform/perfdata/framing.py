"""Cutting a stream of bytes into records."""

from collections.abc import Callable, Generator, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from perfconform.perfdata import gaps, layouts
from perfconform.perfdata.chains import SIGNIFICANT, Boundaries, Indexes
from perfconform.perfdata.constants import RECORD_HEADER_SIZE, ByteOrder, RecordType, type_name
from perfconform.perfdata.damage import CUT_SHORT, FormatError, Gap
from perfconform.perfdata.excerpt import annotate
from perfconform.perfdata.fields import Cursor, Span
from perfconform.perfdata.record import HEADER, Place
from perfconform.perfdata.source import WINDOW

LONGEST_TRACING_DATA = 64 << 20
_LONGEST_RECORD = 0xFFFF
_STRIDE = WINDOW - (_LONGEST_RECORD + 1)
_NEIGHBOURS = 256


class Run(NamedTuple):
    """Whole records that follow one another."""

    data: memoryview
    starts: Indexes
    position: int
    """Where `data` starts in the stream."""
    significant: int = 0
    """The type of its one record, if that is one of `SIGNIFICANT`."""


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


class Splitter:
    """Takes a stream in chunks of any size.

    Yields a `FormatError` for what it can step over, and raises one where it cannot go on.
    """

    def __init__(
        self,
        order: ByteOrder,
        position: int,
        place_of: Callable[[int], Place],
        on_tracing_data: Callable[[bytes, Place], object],
    ) -> None:
        self._order: ByteOrder = order
        self._position = position
        """Where the current window, or else `_pending`, starts in the stream."""
        self._place_of = place_of
        self._on_tracing_data = on_tracing_data
        self._pending = b""
        self._owed = 0
        """How much is still to come of the payload of `_owner`."""
        self._owner = b"", 0
        self._tracing_data: bytearray | None = None
        self._text: tuple[bytes, int] | None = None
        """The first bytes and the position of the text that is being passed."""

    def feed(self, chunk: bytes | memoryview) -> Iterator[Run | FormatError]:
        rest = memoryview(self._pending + chunk if self._pending else chunk)
        boundaries, at = Boundaries(rest[:WINDOW], self._order), 0
        while len(rest) > WINDOW:
            # Windows overlap by a record, so the next is known before this one is read.
            following = Boundaries(rest[_STRIDE : _STRIDE + WINDOW], self._order, ahead=True)
            at = (yield from self._split(boundaries, at)) - _STRIDE
            self._position += _STRIDE
            boundaries, rest = following, rest[_STRIDE:]
        at = yield from self._split(boundaries, at)
        self._position += at
        self._pending = bytes(rest[at:])

    def finish(self) -> None:
        if self._owed:
            raw, position = self._owner
            size = payload_size(raw, self._order)
            problem = f"is followed by {size - self._owed} of the {size} bytes of its payload"
            raise self._bad_size(
                raw, position, problem, f"{size} bytes", size - self._owed, CUT_SHORT
            )
        if self._text:
            raise self._passed_text(self._position + len(self._pending))
        if self._pending:
            raise self._no_record(self._pending, self._position)

    def _split(self, boundaries: Boundaries, at: int) -> Generator[Run | FormatError, None, int]:
        """Yield the whole records of a window from `at` on, and return where they end."""
        window = boundaries.window
        at += self._pass_payload(window[at:])
        while not self._owed:
            if self._text:
                at = yield from self._pass_text(window, at)
                if self._text:
                    break
            starts, end = boundaries.follow(at)
            if end > at and gaps.starts_with_zeros(window, end):
                starts, end = _before_zeros(window, starts, end)
                if end > at:
                    yield Run(window[at:end], starts - at, self._position + at)
                raise self._zeros(window, end)
            if end > at:
                yield Run(window[at:end], starts - at if at else starts, self._position + at)
            at, position = end, self._position + end
            if len(window) - at < RECORD_HEADER_SIZE:
                break
            type, _, size = HEADER[self._order].unpack_from(window, at)
            if type not in SIGNIFICANT and gaps.starts_with_text(window, at, self._order):
                self._text = bytes(window[at : at + gaps.SHOWN]), position
                continue
            if size < RECORD_HEADER_SIZE:
                if len(window) - at < gaps.SHOWN:  # What follows may show it to be text or zeros.
                    break
                raise self._no_record(bytes(window[at : at + _LONGEST_RECORD]), position)
            if at + size > len(window):
                break
            raw = window[at : at + size]
            # A payload, which follows its record, may well start with zeros.
            zeroed = gaps.starts_with_zeros(window, at + size) and not payload_size(
                raw, self._order
            )
            if zeroed and gaps.ends_in_the_zeros(bytes(raw), ()):
                raise self._zeros(window, at)
            yield Run(raw, np.zeros(1, np.intp), position, type)
            self._expect_payload(raw, type, position)
            at += size + self._pass_payload(window[at + size :])
        return at

    def _pass_text(self, window: memoryview, at: int) -> Generator[FormatError, None, int]:
        """Step over text, and return where to go on: at a record, or at more of the text."""
        end = gaps.text_end(window, at)
        if magic := gaps.MAGIC.search(window, at, end):
            position = self._position + magic.start()
            if self._text and position > self._text[1]:
                yield self._passed_text(position)
            raise gaps.second_recording(bytes(magic[0]), self._place_of(position), None)
        start = gaps.record_after_text(window, end, self._order)
        if start is not None and start >= at:
            yield self._passed_text(self._position + start)
            return start
        if len(window) - end >= RECORD_HEADER_SIZE:
            raise self._passed_text(None)
        # The last few bytes may prove to be the start of a header, or of a magic.
        return max(at, end - RECORD_HEADER_SIZE)

    def _passed_text(self, end: int | None) -> FormatError:
        assert self._text
        (text, position), self._text = self._text, None
        size = None if end is None else end - position
        return gaps.stray_text(text, self._place_of(position), size, lost=end is None)

    def _zeros(self, window: memoryview, at: int) -> FormatError:
        raw = bytes(window[at : at + _LONGEST_RECORD])
        return gaps.zeros_in_records(raw, self._place_of(self._position + at))

    def _expect_payload(self, raw: memoryview, type: int, position: int) -> None:
        self._owed = payload_size(raw, self._order)
        if self._owed:
            self._owner = bytes(raw), position
            if type == RecordType.HEADER_TRACING_DATA and self._owed <= LONGEST_TRACING_DATA:
                self._tracing_data = bytearray()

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
        if gaps.is_last_text(rest):
            return gaps.stray_text(rest, self._place_of(position), len(rest))
        if gaps.starts_with_zeros(rest, 0):
            return gaps.zeros_in_records(rest, self._place_of(position))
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
            skipped=Gap("cut" if cause == CUT_SHORT else "unreadable", place, None),
            head=raw[:RECORD_HEADER_SIZE],
        )


def _before_zeros(window: memoryview, starts: Indexes, end: int) -> tuple[Indexes, int]:
    """Leave out the last of some records that zeros follow, if the zeros began inside it."""
    edges = [*starts[-_NEIGHBOURS:].tolist(), end]
    last, *earlier = reversed([bytes(window[start:stop]) for start, stop in pairwise(edges)])
    return (starts[:-1], edges[-2]) if gaps.ends_in_the_zeros(last, earlier) else (starts, end)
