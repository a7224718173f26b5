"""The header, the sections, the chain of records, and the files of a directory."""

from collections.abc import Iterator
from dataclasses import replace

from perfconform.common.text import count
from perfconform.files.scan import (
    FILE_FORMAT,
    UAPI,
    Scan,
    enforced_by_reader,
    finding_of,
    in_feature,
)
from perfconform.perfdata import Place, RecordType
from perfconform.perfdata.excerpt import annotate, is_text
from perfconform.perfdata.fields import Span
from perfconform.perfdata.gaps import MAGIC, second_recording, stray_text
from perfconform.perfdata.header import FEATURES_AT
from perfconform.results.rule import Check, Finding, Level, rule

_TAIL_EXAMINED = 4096


def containers(scan: Scan) -> int:
    return scan.counts[RecordType.COMPRESSED] + scan.counts[RecordType.COMPRESSED2]


header_magic = enforced_by_reader(
    "header.magic",
    "The file starts with PERFILE2, in either byte order, or with version 1's PERFFILE.",
    source=f"{FILE_FORMAT}, perf_header",
    examined=lambda scan: 1,
)
header_size = enforced_by_reader(
    "header.size",
    "The header is whole, and its size is 104, 16 in pipe mode, or 72 from before features.",
    source=f"{FILE_FORMAT}, perf_header and Pipe-mode data",
    examined=lambda scan: 1,
)
header_finished = enforced_by_reader(
    "header.finished",
    "In file mode, data.size is filled in: a recorder that was killed leaves it 0.",
    source="tools/perf/util/header.c, perf_session__read_header",
    examined=lambda scan: int(scan.store.sections is not None),
)
section_bounds = enforced_by_reader(
    "section.bounds",
    "Every section ends inside the file.",
    source=f"{FILE_FORMAT}, perf_file_section",
    examined=lambda scan: scan.store.sections.declared if scan.store.sections else 0,
)
section_overlap = enforced_by_reader(
    "section.overlap",
    "No two sections, nor a section and the header, share a byte.",
    source=f"{FILE_FORMAT}, perf_file_section",
    examined=lambda scan: len(scan.store.sections.extents) if scan.store.sections else 0,
)
record_size = enforced_by_reader(
    "record.size",
    "Each record is at least its 8-byte header, and it and any payload end inside the data.",
    source=f"{UAPI}, perf_event_header",
    examined=lambda scan: scan.counts.total(),
)
compressed_stream = enforced_by_reader(
    "compressed.stream",
    "The compressed records of a file carry one valid zstd stream, with none of them inside it.",
    source=f"{FILE_FORMAT}, PERF_RECORD_COMPRESSED",
    examined=containers,
)
compressed_file = enforced_by_reader(
    "compressed.file",
    "A file that is compressed with gzip, xz, bzip2 or zstd unpacks to its end.",
    source="RFC 1952, the .xz file format, the bzip2 manual and RFC 8878",
    examined=lambda scan: int(scan.store.compression is not None),
)
file_zeroed = enforced_by_reader(
    "file.zeroed",
    "No run of zeros stands in place of the records, or of the features at the end of the file.",
    source=f"{FILE_FORMAT}, Data and Flags section",
    examined=lambda scan: 1,
)


@rule("file.joined", Level.REQUIRED, source=f"{FILE_FORMAT}, perf_header")
def file_joined(scan: Scan) -> Iterator[Check]:
    """A file holds one recording: no second header follows its records or its last section.

    The reader reports the first case, which is the only one in pipe mode.
    """
    end, tail = _tail(scan)
    yield finding_of(second_recording(tail, Place(end), None)) if MAGIC.match(tail) else None


@rule("file.stray-text", Level.REQUIRED, source=f"{FILE_FORMAT}, Data")
def stray_text_after(scan: Scan) -> Iterator[Check]:
    """No text stands in place of a record, or after the end of the recording.

    The reader reports the first case, which is the only one in pipe mode.
    """
    end, tail = _tail(scan)
    yield finding_of(stray_text(tail, Place(end), None)) if is_text(tail) else None


@rule("section.slack", Level.RECOMMENDED, source=f"{FILE_FORMAT}, perf_file_section")
def slack(scan: Scan) -> Iterator[Check]:
    """The file ends where its last section does."""
    if sections := scan.store.sections:
        end, tail = _tail(scan)
        if tail and not is_text(tail) and not MAGIC.match(tail):
            yield Finding(
                f"{count(sections.file_size - end, 'byte')} after the last section belong to none",
                end,
                f"a file of {end} bytes",
                str(sections.file_size),
                excerpt=annotate(tail, end, [Span("(in no section)", 0, len(tail), None)], 0),
            )
        else:
            yield None


@rule("directory.files", Level.REQUIRED, source=f"{FILE_FORMAT}, HEADER_DIR_FORMAT")
def directory_files(scan: Scan) -> Iterator[Check]:
    """A directory has the DIR_FORMAT feature and, in version 1, files from data.0 with no gap."""
    feature, numbers = scan.features.get("dir_format"), scan.store.thread_files
    split = scan.value_of("dir_format") == 1
    missing = min(set(range(len(numbers) + 1)) - set(numbers))
    if feature and split and not numbers and RecordType.SAMPLE in scan.counts:
        message = "the samples are all in `data`, yet its DIR_FORMAT feature announces data.N "
        message += "files, and perf reads nothing without them"
        cause = "perf inject rewrites a directory so. No record is lost, and `perfconform repair` "
        cause += "makes one file of them"
        yield replace(in_feature(feature, message, "data.0", "no such file"), cause=cause)
    elif scan.store.mode != "directory":
        return
    elif scan.lacks("dir_format"):
        message = "the directory's `data` file has no DIR_FORMAT feature"
        excerpt = scan.store.header.excerpt(FEATURES_AT)
        yield Finding(message, FEATURES_AT, "feature bit 24", "clear", excerpt=excerpt)
    elif feature and split and missing < max(len(numbers), 1):
        message = f"data.{missing} is missing from the directory, and its records with it"
        yield in_feature(feature, message, f"data.{missing}", "no such file")
    else:
        yield None


def _tail(scan: Scan) -> tuple[int, bytes]:
    """Where the last section ends, and the first bytes after it, if the sections can be trusted."""
    sections = scan.store.sections
    if not sections or not sections.finished or len(sections.extents) < sections.declared:
        return 0, b""
    end = max(extent.section.end for extent in sections.extents if extent.section.size)
    return end, scan.store.read(Place(end), _TAIL_EXAMINED)
