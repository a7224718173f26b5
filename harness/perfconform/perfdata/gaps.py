"""What can stand where a record should: a program's messages, zeros, or a second recording."""

import re
from collections.abc import Iterable

from perfconform.common.text import count
from perfconform.perfdata.constants import RECORD_HEADER_SIZE, TYPE_NAMES, ByteOrder
from perfconform.perfdata.damage import ZEROED, FormatError, Gap
from perfconform.perfdata.excerpt import annotate, is_text, show
from perfconform.perfdata.features import LAST_PERF_BIT, Feature
from perfconform.perfdata.fields import Span
from perfconform.perfdata.record import HEADER, Place
from perfconform.perfdata.source import Source

TEXT = re.compile(rb"[^\x00-\x06\x0e-\x1a\x1c-\x1f]*")
MAGIC = re.compile(rb"PERFILE2|2ELIFREP")
SHOWN = 64
"""How many bytes of a gap are kept, to show them."""

_SIZE_AT = 6
_BLOCK = 1 << 16
_LONGEST_PADDING = 72
"""perf pads a string to 64 bytes, and a small number may follow it."""


def starts_with_text(window: memoryview, at: int, order: ByteOrder) -> bool:
    """Whether there is text as long as a header at `at`, or a shorter one and then a record."""
    head = bytes(window[at : at + 2 * RECORD_HEADER_SIZE])
    if is_text(head[:RECORD_HEADER_SIZE]):
        return True
    end = text_end(head, 0)
    return head[:end].isascii() and bool(record_after_text(head, end, order))


def is_last_text(rest: bytes) -> bool:
    """Whether a stream's last bytes are text. Even in a cut header, the second byte is none."""
    start = rest[:RECORD_HEADER_SIZE]
    return is_text(start) or (len(start) > 1 and start.isascii() and is_text(start.ljust(4)))


def text_end(data: bytes | memoryview, at: int) -> int:
    match = TEXT.match(data, at)
    return match.end() if match else at


def record_after_text(data: bytes | memoryview, end: int, order: ByteOrder) -> int | None:
    """Where a record starts after text that seems to reach to `end`.

    It may be one byte earlier: in little-endian order SAMPLE starts with a tab, MMAP2 with a
    newline, and the recorder's own types with a capital letter.
    """
    for at in end, end - 1:
        if 0 <= at <= len(data) - RECORD_HEADER_SIZE:
            type, _, size = HEADER[order].unpack_from(data, at)
            if type in TYPE_NAMES and size >= RECORD_HEADER_SIZE:
                return at
    return None


def starts_with_zeros(data: bytes | memoryview, at: int) -> bool:
    """Whether the header at `at` is all zeros, or zeros start inside it and go on well past it."""
    head = bytes(data[at : at + SHOWN])
    return head.startswith(bytes(RECORD_HEADER_SIZE)) or head[_SIZE_AT:] == bytes(SHOWN - _SIZE_AT)


def ends_in_the_zeros(last: bytes, earlier: Iterable[bytes]) -> bool:
    """Whether the zeros that follow a record began inside it.

    Most records end with a few zeros of their own, the high bytes of a number. So it is taken
    for whole if it ends with no more of them than the nearest record of its type and `misc` does,
    or, without one, with less than a word of them.
    """
    alike = (raw for raw in earlier if raw[:_SIZE_AT] == last[:_SIZE_AT])
    usual = next(map(_trailing_zeros, alike), 7)
    return _trailing_zeros(last) > usual


def zero_tail(source: Source) -> int:
    """Where the zeros at the end of a file start. If mapped, they would all count as memory."""
    for end in range(source.size or 0, 0, -_BLOCK):
        start = max(end - _BLOCK, 0)
        if kept := len(source.read(start, end - start).rstrip(b"\0")):
            return start + kept
    return 0


def shows_a_loss(feature: Feature, zeros_at: int) -> bool:
    """Whether a feature that reaches into a file's last zeros cannot have been written so.

    It may well end with zeros, and a short one may be all zeros: a count, or two times.
    """
    damage = feature.damage
    if feature.offset >= zeros_at:
        return bool(damage) or (feature.size > 16 and feature.bit <= LAST_PERF_BIT)
    beyond_padding = feature.offset + feature.size - zeros_at > _LONGEST_PADDING
    return bool(beyond_padding and damage and damage.offset >= zeros_at - 8)


def _trailing_zeros(raw: bytes) -> int:
    return len(raw) - len(raw.rstrip(b"\0"))


def stray_text(text: bytes, place: Place, size: int | None, *, lost: bool = False) -> FormatError:
    """With `lost`, no record starts where the text ends, and nothing after it is read."""
    head, text = text[:RECORD_HEADER_SIZE], text[:size].partition(b"\0")[0]
    where = f"at {place}" if place != Place(0) else f"before the header, {size} other bytes"
    return FormatError(
        "file.stray-text",
        place.offset,
        f"there is text {where}: {show(text)}"
        + "; no record starts where it ends, so the rest cannot be read" * lost,
        expected="a record, or the end of the file",
        actual=show(text),
        cause="messages of the recorder or the workload went into the same file, as with 2>&1",
        excerpt=annotate(text, place.base, [Span("text", 0, len(text), text)], 0),
        skipped=Gap("unreadable" if lost else "text", place, size),
        head=head,
    )


def zeros(place: Place, message: str, size: int | None) -> FormatError:
    return FormatError(
        "file.zeroed",
        place.offset,
        message,
        expected="what the recorder wrote",
        actual="zeros",
        cause=ZEROED,
        excerpt=annotate(bytes(16), place.base, [Span("(zeros)", 0, 16, None)], 0),
        skipped=Gap("zeros", place, size),
    )


def zeros_in_records(raw: bytes, place: Place) -> FormatError:
    """`raw` starts with the first record that is not whole."""
    kept = len(raw.partition(bytes(SHOWN))[0].rstrip(b"\0"))
    message = f"zeros take the place of the records from {place} on"
    if kept:
        message += f", after the first {count(kept, 'byte')} of that one"
    error = zeros(place, message, None)
    spans = [Span("(a record's start)", 0, kept, None), Span("(zeros)", kept, len(raw), None)]
    error.excerpt = annotate(raw, place.base, spans, kept)
    return error


def second_recording(head: bytes, place: Place, size: int | None) -> FormatError:
    return FormatError(
        "file.joined",
        place.offset,
        f"a second recording starts at {place}, and is not read",
        expected="one recording",
        actual=show(head[:8]),
        cause="two recordings went into one file, as with cat or >>; "
        f"head -c {place.base} gives the first, and tail -c +{place.base + 1} the second",
        excerpt=annotate(head, place.base, [Span("magic", 0, 8, head[:8])], 0),
        skipped=Gap("recording", place, size),
    )
