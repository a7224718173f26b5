"""Signs that a message went into the middle of a record, as happens when two share a pipe."""

import re

import numpy as np

from perfconform.perfdata import Place
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.constants import ByteOrder

_LARGEST_TYPE = 0xFFFF
_LAST_HEADER_BYTE = 7
_MESSAGE = re.compile(rb"[ -~]{7}|[ -~]+\n")
_LINES = re.compile(rb"[\t\n\r\x1b -~]+")
_LEAST_SIZE_OF_TEXT = 0x2000


def is_torn_header(raw: bytes, order: ByteOrder) -> bool:
    """Whether a record that is not sound starts with no type, or has text where its size is."""
    type = int.from_bytes(raw[:4], order)
    return not 0 < type <= _LARGEST_TYPE or bool(_MESSAGE.match(raw, _LAST_HEADER_BYTE))


def first_torn_header(columns: Columns) -> tuple[int, Place] | None:
    """The row and the place of the first false record. Its size would swallow true ones."""
    batch = columns.batch
    large = columns.sizes >= _LEAST_SIZE_OF_TEXT
    types = columns.words(columns.starts, 32)
    no_type = (types == 0) | (types > _LARGEST_TYPE)
    for row in np.flatnonzero(large | no_type).tolist():
        start = int(batch.starts[row])
        if is_torn_header(bytes(batch.data[start : start + 16]), batch.order):
            record = batch[row]
            unsound = no_type[row] or record.damaged or record.spare
            if unsound and record.place.inner_offset is None:
                return row, record.place
    return None


def holds_message(raw: bytes, excess: bytes) -> bool:
    """Whether `excess`, between a record and the next, is what a message pushed out of it."""
    if not excess or _LINES.fullmatch(excess):
        return False
    return any(
        lines.start() < len(raw) and lines[0].rfind(b"\n") + 1 >= len(excess)
        for lines in _LINES.finditer(raw + excess)
    )
