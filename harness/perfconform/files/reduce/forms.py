"""The same records in another form: expanded, compressed again, or in one file."""

from collections.abc import Iterator

import zstandard

from perfconform.files.reduce.splices import MAIN, Edit, Files, Splice, is_directory
from perfconform.files.reduce.stretches import without_features
from perfconform.files.reduce.survey import Survey
from perfconform.perfdata import RecordType
from perfconform.perfdata.constants import CONTAINERS, USER_TYPE_START
from perfconform.perfdata.features import BITS
from perfconform.perfdata.header import DATA_AT, FILE_SIZE, SECTION, read_header
from perfconform.perfdata.record import HEADER, build_record

_BLOCK = 1 << 15
"""This much fits one compressed record, even if it does not shrink."""


def container_type(survey: Survey) -> int | None:
    """The type of the compressed records that hold something, if there are any."""
    for file, offset in survey.expanded:
        return int(HEADER[survey.order].unpack_from(survey.files[file], offset)[0])
    return None


def expanded(survey: Survey) -> Files:
    """With each compressed record replaced by the records that end in it."""
    return survey.after(
        Edit(
            Splice(file, start, end, bytes(survey.expanded.get((file, start), b"")))
            for file in survey.files
            for type, start, end in _typed(survey, file)
            if type in CONTAINERS
        )
    )


def compressed(survey: Survey, container: int) -> Files:
    """With the kernel's records inside compressed records of this type."""
    splices = []
    for file, data in survey.files.items():
        stream = zstandard.ZstdCompressor().compressobj()
        for start, end in _kernel_runs(survey, file):
            records: list[bytes] = []
            for at in range(start, end, _BLOCK):
                block = stream.compress(data[at : min(at + _BLOCK, end)])
                block += stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
                if container == RecordType.COMPRESSED:  # It has no size of its own to pad after.
                    records += HEADER[survey.order].pack(container, 0, 8 + len(block)), block
                else:
                    fields = {"data_size": len(block), "data": block}
                    records.append(build_record(container, fields, survey.order))
            splices.append(Splice(file, start, end, b"".join(records)))
    return survey.after(Edit(splices))


def with_fewer_files(survey: Survey) -> Iterator[Files]:
    """A directory as one file, or else without its last one."""
    if not is_directory(survey.files):
        return
    *_, last = others = [name for name in survey.files if name != MAIN]
    if survey.feature_table:
        main = survey.after(Edit(without_features(survey, [BITS["dir_format"]])))[MAIN]
        yield {MAIN: _with_more_records(main, b"".join(survey.files[name] for name in others))}
    if len(others) > 1:
        yield {name: data for name, data in survey.files.items() if name != last}


def _with_more_records(main: bytes, records: bytes) -> bytes:
    """The data section grows by them, and the features move on."""
    header = read_header(main[:FILE_SIZE])
    end, order = header.data.end, header.byte_order
    joined, table = bytearray(main[:end] + records + main[end:]), end + len(records)
    for at in DATA_AT + 8, *range(table, len(joined), SECTION.least)[: len(header.feature_bits)]:
        number = int.from_bytes(joined[at : at + 8], order) + len(records)
        joined[at : at + 8] = (number % 2**64).to_bytes(8, order)
    return bytes(joined)


def _typed(survey: Survey, file: str) -> Iterator[tuple[int, int, int]]:
    unpack, data = HEADER[survey.order].unpack_from, survey.files[file]
    return ((unpack(data, start)[0], start, end) for start, end in survey.records[file].tolist())


def _kernel_runs(survey: Survey, file: str) -> list[list[int]]:
    runs: list[list[int]] = []
    for type, start, end in _typed(survey, file):
        if type < USER_TYPE_START and runs and runs[-1][1] == start:
            runs[-1][1] = end
        elif type < USER_TYPE_START:
            runs.append([start, end])
    return runs
