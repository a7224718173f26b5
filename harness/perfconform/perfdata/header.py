"""The file header, and what a file is when it has none."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from perfconform.perfdata.constants import ByteOrder
from perfconform.perfdata.damage import CUT_SHORT, FormatError
from perfconform.perfdata.excerpt import annotate, is_text, show
from perfconform.perfdata.features import LAST_PERF_BIT
from perfconform.perfdata.fields import U64, Cursor, Layout, Span, blob, group
from perfconform.perfdata.gaps import MAGIC, text_end
from perfconform.perfdata.packed import METHODS

MAGICS: dict[bytes, ByteOrder] = {b"PERFILE2": "little", b"2ELIFREP": "big"}
VERSION_1_MAGIC = b"PERFFILE"
"""Until Linux 3.4. It was written as text, so it does not show the byte order."""
PIPE_SIZE = 16
SIZE_WITHOUT_FEATURES = 72
FILE_SIZE = 104
ATTR_SIZE_AT, ATTRS_AT, DATA_AT, EVENT_TYPES_AT, FEATURES_AT = 16, 24, 40, 56, 72
HEAD_SIZE = 1 << 16
"""How much it takes to recognize another kind of file, or to find a header after messages."""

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
    *((0, magic, "compressed twice", f"unpack it with {name}") for magic, name in METHODS.items()),
    (0, b"PK\3\4", "a zip archive", "take the recording out of it with unzip"),
    (257, b"ustar", "a tar archive", "take the recording out of it with tar"),
    (0, b"\x7fELF", "an ELF file", "it may be the program that was profiled"),
    (0, b"SIMPLEPERF", "a simpleperf protobuf report", "check the recording it was made from"),
    (0, b"\x17\x08Dtracing", "a trace-cmd file", "trace.dat is another format"),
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


def byte_order_of(head: bytes) -> ByteOrder | None:
    """None if these are not the first bytes of a recording."""
    if head[:8] in (VERSION_1_MAGIC, VERSION_1_MAGIC[::-1]):
        # The header's size is a small number.
        return "big" if head[8:9] == b"\0" else "little"
    return MAGICS.get(head[:8])


def text_before_stream(head: bytes) -> int:
    """How many bytes of messages come before the header of a pipe-mode recording."""
    magic = MAGIC.search(head, 0, text_end(head, 0))
    if not magic:
        return 0
    size = int.from_bytes(head[magic.end() : magic.end() + 8], MAGICS[magic[0]])
    return magic.start() if size == PIPE_SIZE else 0


def read_header(head: bytes) -> Header:
    order = byte_order_of(head)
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
    if head.startswith(b"ustar", 257) and b".build-id/" in head[:2048]:
        cause = "it holds the binaries that a recording names, and no samples: ask for the "
        return "the output of perf archive", cause + "perf.data that it was made from"
    for at, magic, what, cause in OTHER_FILES:
        if head.startswith(magic, at):
            return what, cause
    if (at := max(head.find(magic) for magic in MAGICS)) > 0:
        return f"{at} other bytes followed by one", "something else wrote to the recorder's output"
    if head.startswith(b"version https://git-lfs"):
        return "text, a Git LFS pointer", "fetch the recording with git lfs pull"
    if is_text(head[:512].ljust(4)):
        return "text", "it may be the output of perf script or perf report, not of perf record"
    return "of an unknown kind", None


def _excerpt(raw: bytes, order: ByteOrder, offset: int) -> tuple[str, ...]:
    spans: list[Span] = []
    Cursor(raw.ljust(FILE_SIZE, b"\0"), order, 0, FILE_SIZE, spans.append).struct(LAYOUT)
    whole = [span for span in spans if span.end <= len(raw)]
    rest = Span("(cut)", whole[-1].end if whole else 0, len(raw), None)
    return annotate(raw, 0, [*whole, rest], offset)
