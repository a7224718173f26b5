"""Carrying the records over: the sound ones in bulk, and the others one by one or not at all."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from perfconform.files.repair.changes import Changes
from perfconform.files.repair.fitting import Fitting
from perfconform.files.repair.sieve import OLD_MMAP2, RECORD_RULES, breaking
from perfconform.files.scan import Scan
from perfconform.perfdata import Place, Record, RecordType
from perfconform.perfdata.chains import Indexes
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.constants import type_name
from perfconform.perfdata.record import build_record
from perfconform.perfdata.rows import Mask
from perfconform.perfdata.walk import Batch, Walk
from perfconform.perfdata.writer import Writer


@dataclass
class Copier:
    writer: Writer
    scan: Scan
    """What the rules judge records against: the repaired attributes and features."""
    written: Walk
    """The same, once they are fitted to a perf."""
    unwanted: Mapping[int, str]
    """Why no record of a type is carried over."""
    unfinished: set[Place]
    fitting: Fitting | None
    changes: Changes

    def __post_init__(self) -> None:
        old, new = self.scan.attributes, self.written.events.shapes
        self._shapes = {id(attribute): shape for attribute, shape in zip(old, new, strict=True)}

    def copy(self, batch: Batch) -> None:
        columns = Columns(replace(batch, events=self.scan.walk.events))
        keep = np.ones(len(batch.starts), bool)
        for type in columns.counts.keys() & self.unwanted.keys():
            self._drop(columns, keep, columns.rows(type), self.unwanted[type])
        for row in columns.rows(RecordType.AUXTRACE).tolist():
            keep[row] &= batch.place(int(batch.starts[row])) not in self.unfinished
        rebuilt: dict[int, bytes] = {}
        for rule in RECORD_RULES:
            rows = breaking(rule, self.scan, columns)
            if rule.id == OLD_MMAP2:
                rebuilt = {row: self._as_mmap(columns.batch[row]) for row in rows[keep[rows]]}
            elif len(rows):
                self._drop(columns, keep, rows, f"damaged ({rule.id})")
        if fitting := self.fitting:
            for rows, reason in fitting.harmful(columns):
                self._drop(columns, keep, rows, reason)
            for row in np.flatnonzero(keep & fitting.misfits(columns, self.written)).tolist():
                record = columns.batch[row]
                try:
                    shape = self._shapes.get(id(record.attribute))
                    rebuilt[row] = rebuilt.get(row) or fitting.rebuilt(record, shape)
                except ValueError:
                    self._drop(columns, keep, np.array([row]), "too long to be padded")
        self._write(columns, keep, rebuilt)

    def _drop(self, columns: Columns, keep: Mask, rows: Indexes, reason: str) -> None:
        types, numbers = np.unique(columns.types[rows[keep[rows]]], return_counts=True)
        for type, number in zip(types.tolist(), numbers.tolist(), strict=True):
            self.changes.count("dropped", number, f"{type_name(type)} record", reason)
        keep[rows] = False

    def _as_mmap(self, record: Record) -> bytes:
        """MMAP needs no `prot`, which would have to be made up."""
        reason = "in the layout without `prot`; written as MMAP, which has no device or inode"
        self.changes.count("rebuilt", 1, "MMAP2 record", reason)
        return build_record(
            RecordType.MMAP,
            record.fields,
            record.byte_order,
            misc=record.misc,
            shape=self._shapes.get(id(record.attribute)),
            sample_id=record.sample_id,
        )

    def _write(self, columns: Columns, keep: Mask, rebuilt: Mapping[int, bytes]) -> None:
        first = 0
        for row in [*sorted(rebuilt), len(keep)]:
            if first < row:
                self.writer.write_batch(_part(columns, first, row), keep[first:row])
            if row in rebuilt and keep[row]:
                self.writer.write(rebuilt[row])
            first = row + 1


def _part(columns: Columns, first: int, stop: int) -> Batch:
    batch = columns.batch
    if stop - first == len(batch.starts):
        return batch
    start, end = int(batch.starts[first]), batch.starts[stop - 1] + columns.sizes[stop - 1]
    return replace(
        batch,
        data=batch.data[start:end],
        starts=batch.starts[first:stop] - start,
        run_starts=[at - start for at in batch.run_starts],
    )
