"""A recording in any mode: the reader's front door."""

import builtins
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, Literal, Self

import numpy as np

from perfconform.perfdata.attribute import Attribute, EventTable
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.constants import RecordType
from perfconform.perfdata.damage import DecompressionLimitError, FormatError, OnDamage
from perfconform.perfdata.features import Feature
from perfconform.perfdata.framing import holds_payload, payload_size
from perfconform.perfdata.header import HEAD_SIZE, read_header
from perfconform.perfdata.record import Place, Record
from perfconform.perfdata.sections import Sections
from perfconform.perfdata.source import Source
from perfconform.perfdata.walk import Batch, Walk

File = str | os.PathLike[str] | BinaryIO

_THREAD_FILE = re.compile(r"data\.([0-9]+)")


def open(
    file: File, *, on_damage: OnDamage | None = None, max_decompressed: int | None = None
) -> "Recording":
    """Open a perf.data file or directory, or read one from a binary stream.

    Raises `OSError` if it cannot be opened, and `FormatError` if it has no usable header. Other
    damage raises `FormatError` when it is met, unless `on_damage` is given: then that is called,
    and reading goes on wherever it is safe. `max_decompressed` replaces the default limit on the
    bytes that compressed records may expand to.
    """
    return Recording(file, on_damage or _raise, max_decompressed, once=False)


def _raise(damage: FormatError) -> None:
    raise damage


class Recording:
    """Made by `open`. Use it in a `with` block, or call `close`."""

    def __init__(
        self, file: File, on_damage: OnDamage, max_decompressed: int | None, *, once: bool
    ) -> None:
        """With `once`, a pipe-mode stream is not copied aside, and allows a single pass."""
        self._on_damage = on_damage
        self._max_decompressed = max_decompressed
        self._directory: Path | None = None
        if isinstance(file, str | os.PathLike):
            if os.path.isdir(file):
                self._directory = Path(file)
                file = self._directory / "data"
            self._source = _open(file)
        else:
            self._source = Source(file, owned=False)
        try:
            self.header = read_header(self._source.head(HEAD_SIZE))
            self._sections: Sections | None = None
            if self.header.mode == "file" or not once:
                self._source.spool()
            if self.header.mode == "file":
                self._sections = Sections(self._source, self.header, on_damage)
        except BaseException:
            self.close()
            raise
        self._learned: Walk | None = None

    @property
    def mode(self) -> Literal["file", "pipe", "directory"]:
        return "directory" if self._directory else self.header.mode

    @property
    def attributes(self) -> Sequence[Attribute]:
        """The events. In pipe mode the first use of this or `features` reads the whole stream."""
        known = self._known()
        _name_events(known.events, known.features)
        return known.events.attributes

    @property
    def features(self) -> Mapping[str, Feature]:
        """The feature sections by name, such as `hostname`. An unknown one is `feature_BIT`."""
        return self._known().features

    def records(self, *types: int) -> Iterator[Record]:
        """The records in stored order, or only those of the given types.

        A compressed record is followed by the records that end in it. In a directory, the records
        of `data` are followed by those of each `data.N`.
        """
        for batch in self._batches(self._on_damage):
            if types:
                wanted = np.flatnonzero(np.isin(Columns(batch).types, types))
                yield from map(batch.__getitem__, wanted.tolist())
            else:
                yield from batch

    def payload(self, record: Record) -> bytes:
        """The data that an AUXTRACE or HEADER_TRACING_DATA record announces."""
        order = self.header.byte_order
        if record.type == RecordType.HEADER_TRACING_DATA and holds_payload(record.raw, order):
            return record.raw[12 : 12 + record["size"]]
        span = record.offset + record.size, payload_size(record.raw, order)
        if span[1] and record.place.inner_offset is not None:
            raise ValueError(f"the payload of {record} is compressed")
        if self._directory and record.place.file:
            with closing(_open(self._directory / record.place.file)) as source:
                return source.read(*span)
        return self._source.read(*span)

    def close(self) -> None:
        self._source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _known(self) -> Walk:
        if self._learned is None and self._sections is None:
            for _ in self._batches(lambda damage: None):
                pass
        self._learned = self._learned or self._walk(self._on_damage)
        return self._learned

    def _walk(self, on_damage: OnDamage) -> Walk:
        sections = self._sections
        events = EventTable(sections.attributes if sections else ())
        features = dict(sections.features if sections else {})
        _name_events(events, features)
        return Walk(self.header.byte_order, events, features, on_damage, self._max_decompressed)

    def _batches(self, on_damage: OnDamage) -> Iterator[Batch]:
        walk = self._walk(on_damage)
        start, end = self.header.size, None
        if self._sections:
            start = self.header.data.offset
            end = self.header.data.end if self._sections.finished else None
        try:
            for batch in walk.batches(self._source.chunks(start, end), Place(start)):
                _name_events(walk.events, walk.features)
                yield batch
            for path in self._thread_files():
                with closing(_open(path)) as source:
                    yield from walk.batches(source.chunks(0, None), Place(0, file=path.name))
        except DecompressionLimitError:
            self._learned = walk
            raise
        self._learned = walk

    def _thread_files(self) -> list[Path]:
        if self._directory is None:
            return []
        matches = filter(None, map(_THREAD_FILE.fullmatch, os.listdir(self._directory)))
        return [self._directory / m[0] for m in sorted(matches, key=lambda m: int(m[1]))]


def _open(path: str | os.PathLike[str]) -> Source:
    return Source(builtins.open(path, "rb"), owned=True)  # noqa: SIM115


def _name_events(events: EventTable, features: Mapping[str, Feature]) -> None:
    described = features.get("event_desc")
    if not described or not events.attributes or events.attributes[-1].name or described.damage:
        return
    for index, event in enumerate(described.value or ()):
        index = events.index_of_id.get(event.ids[0], index) if event.ids else index
        if index < len(events.attributes):
            events.attributes[index].name = event.name
