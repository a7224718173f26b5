"""Where the records, attributes and features of a recording lie, as far as it can be read."""

from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from perfconform.files.reduce.splices import MAIN, Edit, Files
from perfconform.perfdata import Attribute, Feature, FormatError, Header, Place, Record, RecordType
from perfconform.perfdata.attribute import EventTable
from perfconform.perfdata.chains import Indexes
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.constants import ByteOrder
from perfconform.perfdata.framing import payload_size
from perfconform.perfdata.header import ATTRS_AT, DATA_AT, EVENT_TYPES_AT, SECTION
from perfconform.perfdata.packed import method_of
from perfconform.perfdata.record import HEADER
from perfconform.perfdata.sections import Extent
from perfconform.perfdata.store import Store
from perfconform.perfdata.walk import Batch

_WITH_PAYLOAD = RecordType.AUXTRACE, RecordType.HEADER_TRACING_DATA


class Survey:
    """Of a file without a usable header, or compressed as a whole, it finds nothing."""

    def __init__(self, files: Files, path: Path, max_decompressed: int | None) -> None:
        """`path` holds the same bytes as `files`."""
        self.files = files
        self.header: Header | None = None
        self.order: ByteOrder = "little"
        self.events = EventTable()
        self.attributes: list[Attribute] = []
        self.features: dict[str, Feature] = {}
        """Both are those of file mode. In a pipe they are records like any other."""
        self.extents: list[Extent] = []
        self.feature_table: range = range(0)
        """The place of each entry that the file has."""
        self.records = {name: np.empty((0, 2), np.intp) for name in files}
        """The start and end, with any payload, of each record that is not compressed."""
        self.expanded = defaultdict[tuple[str, int], bytearray](bytearray)
        """The records that end in each compressed record, by its file and offset."""
        self._sections: list[int] = []
        if method_of(files[MAIN]):  # Offsets would be those of the unpacked bytes.
            return
        with suppress(FormatError), closing(Store(path, _ignore, single_pass=False)) as store:
            self._read(store, max_decompressed)

    @property
    def record_count(self) -> int:
        return sum(map(len, self.records.values()))

    def record(self, file: str, row: int) -> Record:
        start, data = int(self.records[file][row, 0]), self.files[file]
        size = HEADER[self.order].unpack_from(data, start)[2]
        return Record(data[start : start + size], Place(start), self.order, self.events)

    def after(self, edit: Edit) -> Files:
        return edit.applied(self.files, self._sections, self.order)

    def ids_declared_at(self, attribute: Attribute) -> int:
        assert self.header
        return attribute.offset + self.header.attr_size - SECTION.least

    def _read(self, store: Store, max_decompressed: int | None) -> None:
        self.header, self.order = store.header, store.header.byte_order
        if sections := store.sections:
            self.attributes, self.features = sections.attributes, sections.features
            self.extents = sections.extents
            if sections.finished:
                start = store.header.data.end
                end = start + SECTION.least * len(store.header.feature_bits)
                end = min(end, sections.file_size - SECTION.least + 1)
                self.feature_table = range(start, end, SECTION.least)
            self._sections = [ATTRS_AT, DATA_AT, EVENT_TYPES_AT, *self.feature_table]
            self._sections += map(self.ids_declared_at, self.attributes)
            if index := self.features.get("auxtrace"):
                self._sections += (s.start for s in index.spans() if s.name.endswith("file_offset"))
        walk = store.walk(_ignore, max_decompressed)
        found = {name: [none] for name, none in self.records.items()}
        for batch in store.batches(walk):
            found[batch.place(0).file or MAIN].append(self._ranges(batch))
        self.records = {name: np.concatenate(parts) for name, parts in found.items()}
        self.events = walk.events

    def _ranges(self, batch: Batch) -> Indexes:
        columns, file = Columns(batch), batch.place(0).file or MAIN
        sizes = columns.sizes.copy()
        for row in columns.rows(*_WITH_PAYLOAD).tolist():
            sizes[row] += min(payload_size(batch[row].raw, self.order), len(self.files[file]))
        ends = [*batch.run_starts[1:], len(batch.data)]
        for start, end, place in zip(batch.run_starts, ends, batch.run_places, strict=True):
            if place.inner_offset is not None:
                self.expanded[file, place.offset] += batch.data[start:end]
        runs = np.searchsorted(batch.run_starts, batch.starts, "right") - 1
        shifts = np.array([place.offset for place in batch.run_places]) - batch.run_starts
        plain = np.array([place.inner_offset is None for place in batch.run_places])[runs]
        starts = (batch.starts + shifts[runs])[plain]
        return np.stack([starts, np.minimum(starts + sizes[plain], len(self.files[file]))], axis=1)


def _ignore(_: FormatError) -> None:
    """Damage only ends the survey early. Judging a candidate is the fault's job."""
