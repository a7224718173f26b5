"""The file or files of one recording, and passes over the records in them."""

import os
import re
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np

from perfconform.perfdata.attribute import EventTable
from perfconform.perfdata.compression import Allowance
from perfconform.perfdata.damage import OnDamage
from perfconform.perfdata.gaps import stray_text
from perfconform.perfdata.header import (
    FILE_SIZE,
    HEAD_SIZE,
    byte_order_of,
    read_header,
    text_before_stream,
)
from perfconform.perfdata.packed import LONGEST_MAGIC, method_of, unpacked
from perfconform.perfdata.record import Place
from perfconform.perfdata.sections import Sections
from perfconform.perfdata.source import WINDOW, Source
from perfconform.perfdata.walk import Batch, Walk

File = str | os.PathLike[str] | BinaryIO
Mode = Literal["file", "pipe", "directory"]

_THREAD_FILE = re.compile(r"data\.([0-9]+)")
_BATCHES_KEPT_MAPPED = 16


class Store:
    def __init__(
        self,
        file: File,
        on_damage: OnDamage,
        *,
        single_pass: bool,
        max_decompressed: int | None = None,
    ) -> None:
        """With `single_pass`, a stream in pipe mode is read as it comes, not copied aside first.

        `max_decompressed` limits what a compressed file expands to.
        """
        self._directory: Path | None = None
        self._file_allowance: Allowance | None = None
        if not isinstance(file, str | os.PathLike):
            self._source = Source(file, owned=False)
        elif os.path.isdir(file):
            self._directory = Path(file)
            self._source = _open(self._directory / "data")
        else:
            self._source = _open(file)
        try:
            self.compression = method_of(self._source.head(LONGEST_MAGIC))
            """`gzip`, `xz`, `bzip2` or `zstd` for a file that is compressed as a whole."""
            if self.compression:
                self._file_allowance = allowance = Allowance(max_decompressed)
                unpacker = partial(unpacked, allowance=allowance, on_damage=on_damage)
                self._source.unpack(unpacker, LONGEST_MAGIC)
            head = self._source.head(FILE_SIZE)
            if not byte_order_of(head):
                head = self._source.head(HEAD_SIZE)
            self.header_at = text_before_stream(head)
            """Not 0 only if text comes before the header of a pipe."""
            self.header = read_header(head[self.header_at :])
            if self.header_at:
                on_damage(stray_text(head, Place(0), self.header_at))
            self.sections: Sections | None = None
            if self.header.mode == "file" or not single_pass:
                self._source.spool()
            if self.header.mode == "file":
                self.sections = Sections(self._source, self.header, on_damage)
        except BaseException:
            self.close()
            raise

    @property
    def mode(self) -> Mode:
        return "directory" if self._directory else self.header.mode

    @property
    def size(self) -> int:
        """Of the file that has the header. 0 for a stream that is read as it comes."""
        return self._source.size or 0

    @property
    def thread_files(self) -> dict[int, Path]:
        """The `data.N` files of a directory, in order."""
        if self._directory is None:
            return {}
        matches = filter(None, map(_THREAD_FILE.fullmatch, os.listdir(self._directory)))
        return dict(sorted((int(match[1]), self._directory / match[0]) for match in matches))

    def walk(self, on_damage: OnDamage, max_decompressed: int | None) -> Walk:
        """A new pass, which knows what the header and its sections say."""
        events = EventTable(self.sections.attributes if self.sections else ())
        features = dict(self.sections.features if self.sections else {})
        order = self.header.byte_order
        return Walk(order, events, features, on_damage, max_decompressed, self._file_allowance)

    def batches(self, walk: Walk) -> Iterator[Batch]:
        start, end = self.header_at + self.header.size, None
        if self.sections:
            start = self.header.data.offset
            end = self.sections.records_end
        yield from _batches(walk, self._source, Place(start), end)
        for path in self.thread_files.values():
            with closing(_open(path)) as source:
                yield from _batches(walk, source, Place(0, file=path.name), None)

    def read(self, place: Place, size: int) -> bytes:
        if self._directory and place.file:
            with closing(_open(self._directory / place.file)) as source:
                return source.read(place.offset, size)
        return self._source.read(place.offset, size)

    def close(self) -> None:
        self._source.close()


def _batches(walk: Walk, source: Source, start: Place, end: int | None) -> Iterator[Batch]:
    if (source.size or 0) > 4 * WINDOW:
        # Once glibc has freed a block this large, it keeps the heap between batches, and the
        # arrays of each are not faulted in afresh.
        np.empty(4 * WINDOW, np.uint8)
    for number, batch in enumerate(walk.batches(source.chunks(start.offset, end), start), 1):
        yield batch
        if number % _BATCHES_KEPT_MAPPED == 0:
            source.release()


def _open(path: str | os.PathLike[str]) -> Source:
    return Source(open(path, "rb"), owned=True)
