"""The file header, and what a file is when it has none."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from perfconform.perfdata.constants import ByteOrder
from perfconform.perfdata.damage import CUT_SHORT, FormatError
from perfconform.perfdata.excerpt import annotate, is_text, show
from perfconform.perfdata.features import LAST_PERF_BIT
from perfconform.perfdata.fields import U64, Cursor, Layout, Span, blob, group

MAGICS: dict[bytes, ByteOrder] = {b"PERFILE2": "little", b"2ELIFREP": "big"}
PIPE_SIZE = 16
SIZE_WITHOUT_FEATURES = 72
FILE_SIZE = 104
ATTR_SIZE_AT, ATTRS_AT, DATA_AT, EVENT_TYPES_AT, FEATURES_AT = 16, 24, 40, 56, 72
HEAD_SIZE = 512
"""How much it takes to read a header, or to recognize another kind of file."""

SECTION = group(offset=U64, size=U64)
LAYOUT: Layout = {
    "magic": blob(8),
    "size": U64,
    "attr_size": U64,
    "attrs": SECTION,
    "data": SECTION,
    "event_types": SECTION,
    "adds_features": blob(32),
}

OTHER_FILES = [
    (0, b"\x1f\x8b", "compressed with gzip", "unpack it with gunzip, or pipe it in from zcat"),
    (0, b"\x28\xb5\x2f\xfd", "compressed with zstd", "unpack it with unzstd"),
    (0, b"\xfd7zXZ\0", "compressed with xz", "unpack it with unxz"),
    (0, b"BZh", "compressed with bzip2", "unpack it with bunzip2"),
    (0, b"PK\3\4", "a zip archive", "take the recording out of it with unzip"),
    (257, b"ustar", "a tar archive", "take the recording out of it with tar"),
    (0, b"\x7fELF", "an ELF file", "it may be the program that was profiled"),
    (0, b"SIMPLEPERF", "a simpleperf protobuf report", "check the recording it was made from"),
    (0, b"\x17\x08Dtracing", "a trace-cmd file", "trace.dat is another format"),
    (0, b"PERFFILE", "in version 1 of the format", "perf has written version 2 since Linux 3.4"),
    (0, b"ELIFFREP", "in version 1 of the format", "perf has written version 2 since Linux 3.4"),
    (0, bytes(16), "zeros where the header belongs", "the recorder died before it wrote one"),
]


class Section(NamedTuple):
    offset: int
    size: int

    @property
    def end(self) -> int:
        return self.offset + self.size


@dataclass(frozen=True)
class Header:
    """`struct perf_file_header`. In pipe mode its sections are empty and it has no features."""

    mode: Literal["file", "pipe"]
    byte_order: ByteOrder
    size: int
    attr_size: int
    attrs: Section
    data: Section
    event_types: Section
    feature_bits: tuple[int, ...]
    raw: bytes = field(repr=False)

    def excerpt(self, offset: int) -> tuple[str, ...]:
        """Annotated bytes around an offset."""
        return _excerpt(self.raw, self.byte_order, offset)


def read_header(head: bytes) -> Header:
    order = MAGICS.get(head[:8])
    if order is None:
        raise _not_perf_data(head)
    size = int.from_bytes(head[8:16], order) if len(head) >= PIPE_SIZE else PIPE_SIZE
    if size not in (PIPE_SIZE, SIZE_WITHOUT_FEATURES, FILE_SIZE):
        raise FormatError(
            "header.size",
            8,
            f"the header says it is {size} bytes long",
            expected=f"{FILE_SIZE}, or {PIPE_SIZE} in pipe mode",
            actual=size,
            excerpt=_excerpt(head[:FILE_SIZE], order, 8),
        )
    if len(head) < size:
        raise _cut(head, order, size)
    raw = head[:size]
    values = Cursor(raw.ljust(FILE_SIZE, b"\0"), order, 0, FILE_SIZE).struct(LAYOUT)
    return Header(
        "pipe" if size == PIPE_SIZE else "file",
        order,
        size,
        values["attr_size"],
        Section(**values["attrs"]),
        Section(**values["data"]),
        Section(**values["event_types"]),
        _feature_bits(values["adds_features"], order),
        raw,
    )


def _feature_bits(bitmap: bytes, order: ByteOrder) -> tuple[int, ...]:
    """The bitmap is an array of the recorder's longs, whose width the file does not state.

    That matters only when it is big-endian. perf's features have the lowest bits, so the right
    width is the one that sets more of those.
    """

    def bits(width: int) -> tuple[int, ...]:
        longs = (int.from_bytes(bitmap[at : at + width], order) for at in range(0, 32, width))
        whole = sum(long << 8 * width * index for index, long in enumerate(longs))
        return tuple(bit for bit in range(256) if whole >> bit & 1)

    return max(
        bits(8), bits(4), key=lambda set: (0 not in set, sum(bit <= LAST_PERF_BIT for bit in set))
    )


def _cut(head: bytes, order: ByteOrder, size: int) -> FormatError:
    return FormatError(
        "header.size",
        len(head),
        f"the file ends after {len(head)} bytes, inside its header",
        expected=f"at least {size} bytes",
        actual=len(head),
        cause=CUT_SHORT,
        excerpt=_excerpt(head, order, len(head)),
    )


def _not_perf_data(head: bytes) -> FormatError:
    for magic, order in MAGICS.items():
        if head and magic.startswith(head):
            return _cut(head, order, PIPE_SIZE)
    what, cause = _recognize(head)
    return FormatError(
        "header.magic",
        0,
        f"this is not a perf.data file: it is {what}",
        expected='"PERFILE2"',
        actual=show(head[:8]),
        cause=cause,
        excerpt=annotate(head, 0, [Span("magic", 0, min(len(head), 8), head[:8])], 0),
    )


def _recognize(head: bytes) -> tuple[str, str | None]:
    if not head:
        return "empty", "the recorder wrote nothing, or a redirection truncated the file"
    for at, magic, what, cause in OTHER_FILES:
        if head.startswith(magic, at):
            return what, cause
    if (at := max(head.find(magic) for magic in MAGICS)) > 0:
        return f"{at} other bytes followed by one", "something else wrote to the recorder's output"
    if head.startswith(b"version https://git-lfs"):
        return "text, a Git LFS pointer", "fetch the recording with git lfs pull"
    if is_text(head.ljust(4)):
        return "text", "it may be the output of perf script or perf report, not of perf record"
    return "of an unknown kind", None


def _excerpt(raw: bytes, order: ByteOrder, offset: int) -> tuple[str, ...]:
    spans: list[Span] = []
    Cursor(raw.ljust(FILE_SIZE, b"\0"), order, 0, FILE_SIZE, spans.append).struct(LAYOUT)
    whole = [span for span in spans if span.end <= len(raw)]
    rest = Span("(cut)", whole[-1].end if whole else 0, len(raw), None)
    return annotate(raw, 0, [*whole, rest], offset)
