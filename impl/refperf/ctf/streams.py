"""Laying events out as packets, in one stream file for each CPU."""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

import numpy as np

from refperf.bulk.arrays import Array, Pieces, everywhere, groups, starts_of
from refperf.ctf.metadata import PACKET_CONTEXT, PACKET_HEADER

STREAM_PREFIX = "perf_stream_"
MAGIC = 0xC1FC1FC1
MAX_CPUS = 8192

Column = Array | Pieces
"""One field of many events: an integer each, or bytes that are ready to be written."""


class Events(NamedTuple):
    """Events of one class, each made from one row of a batch."""

    class_id: int
    rows: Array
    cpus: Array
    columns: Sequence[Column]


class Streams:
    def __init__(self, folder: Path, uuid: UUID, prefix: str) -> None:
        self._folder = folder
        self._uuid = uuid
        self._prefix = prefix
        self._packet_start = struct.Struct(
            prefix
            + "".join(f"{f.length or ''}{f.type.code}" for f in (*PACKET_HEADER, *PACKET_CONTEXT))
        )

    def write(self, parts: Sequence[Events], times: Array) -> None:
        """Append one packet to the stream of each CPU. `times` has one for each row, ascending."""
        if not parts:
            return
        parts = [self._with_header(part, times) for part in parts]
        rows = np.concatenate([part.rows for part in parts])
        cpus = np.concatenate([part.cpus for part in parts])
        cpus[cpus >= MAX_CPUS] = 0
        sizes = np.concatenate([_event_sizes(part) for part in parts])

        order = np.argsort(cpus.astype(np.int64) * len(times) + rows, kind="stable")
        starts = np.empty_like(sizes)
        starts[order] = starts_of(sizes[order])
        data = np.empty(sizes.sum(), np.uint8)
        done = 0
        for part in parts:
            self._lay_out(part.columns, data, starts[done : done + len(part.rows)])
            done += len(part.rows)

        for cpu, members in groups(cpus[order]):
            first, last = order[members[0]], order[members[-1]]
            content = data[starts[first] : starts[last] + sizes[last]]
            self._append(cpu, int(times[rows[first]]), int(times[rows[last]]), content)

    def _with_header(self, part: Events, times: Array) -> Events:
        ids = np.full(len(part.rows), part.class_id, np.uint32)
        return part._replace(columns=[ids, times[part.rows], *part.columns])

    def _lay_out(self, columns: Sequence[Column], data: Array, at: Array) -> None:
        for column in columns:
            if isinstance(column, Pieces):
                column.copy_to(data, at)
            else:
                everywhere(data, self._prefix + column.dtype.char)[at] = column
            at = at + _sizes(column)

    def _append(self, cpu: int, begin: int, end: int, content: Array) -> None:
        bits = 8 * (self._packet_start.size + len(content))
        start = self._packet_start.pack(MAGIC, *self._uuid.bytes, 0, begin, end, bits, bits, 0, cpu)
        with open(self._folder / f"{STREAM_PREFIX}{cpu}", "ab") as stream:
            stream.write(start)
            stream.write(content.data)


def _sizes(column: Column) -> Array | int:
    return column.sizes if isinstance(column, Pieces) else column.itemsize


def _event_sizes(part: Events) -> Array:
    sizes = np.zeros(len(part.rows), np.int64)
    for column in part.columns:
        sizes += _sizes(column)
    return sizes
