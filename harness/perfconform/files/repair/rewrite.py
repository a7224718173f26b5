"""Writing a recording afresh from its sound parts."""

from collections.abc import Mapping
from typing import BinaryIO, Literal

from perfconform.files.perf_versions.answer import Examination
from perfconform.files.perf_versions.catalog import Target
from perfconform.files.repair import sections
from perfconform.files.repair.changes import Changes
from perfconform.files.repair.copying import Copier
from perfconform.files.repair.fitting import Fitting
from perfconform.files.repair.salvage import Salvage
from perfconform.files.repair.tracepoints import PrivateTracingData, mend_tracing_data
from perfconform.files.scan import Scan
from perfconform.perfdata import FormatError, RecordType
from perfconform.perfdata.attribute import EventTable
from perfconform.perfdata.constants import CONTAINERS
from perfconform.perfdata.record import build_record
from perfconform.perfdata.recording import Recording
from perfconform.perfdata.store import Store
from perfconform.perfdata.walk import Walk
from perfconform.perfdata.writer import Writer

SECTION_RECORDS = RecordType.HEADER_ATTR, RecordType.HEADER_FEATURE, RecordType.HEADER_TRACING_DATA
"""They are read as attributes and features, and so written afresh."""


class Rewrite:
    def __init__(
        self,
        store: Store,
        before: Examination,
        target: Target | None,
        max_decompressed: int | None,
        changes: Changes,
    ) -> None:
        self._store, self._before, self._changes = store, before, changes
        self._limit = max_decompressed
        self._fitting = Fitting(target, before.traits, changes) if target else None
        # Much of what perf gets wrong, it gets wrong only in a pipe.
        self._mode: Literal["file", "pipe"] = "file" if target else store.header.mode

    def write(self, out: BinaryIO, keep_rounds: bool, faulty: Mapping[str, str]) -> None:
        """`faulty` has the features to leave out, each with its reason."""
        store, changes, order = self._store, self._changes, self._store.header.byte_order
        self._note_framing()
        sections.mend_attributes(store, changes)
        survey, private = self._salvage(changes), PrivateTracingData()
        for batch in survey.batches():
            private.take(batch)
        found = survey.walk
        attributes = sections.without_shared_ids(found.events.attributes, changes)
        features = sections.sound_features(store, found.features, faulty, changes)
        if self._mode == "file" or "tracing_data" in features:
            mend_tracing_data(features, attributes, private.data, order, changes)
        judged = Walk(order, EventTable(attributes), dict(features), _ignore, None)
        if fitting := self._fitting:
            attributes = [fitting.attribute(a, index) for index, a in enumerate(attributes)]
            fitting.features(features, attributes)
        if attributes is not found.events.attributes:
            sections.describe_again(features, attributes)
        sections.make_findable(features, order, self._mode == "file", changes)
        written = Walk(order, EventTable(attributes), features, _ignore, None)

        writer = Writer(out, attributes, features.values(), byte_order=order, mode=self._mode)
        with writer:
            writer.payloads = Recording(store, _ignore, self._limit).payload_chunks
            writer.left_out.update(SECTION_RECORDS)
            if self._mode != store.header.mode:
                writer.left_out.add(RecordType.HEADER_BUILD_ID)
            start = out.tell()
            unwanted = self._unwanted(judged.events, keep_rounds)
            scan = Scan(store, judged)
            copier = Copier(writer, scan, written, unwanted, survey.unfinished, fitting, changes)
            for batch in self._salvage(Changes()).batches():
                copier.copy(batch)
            if out.tell() == start and self._mode == "file" and not self._before.faults:
                writer.write(build_record(RecordType.FINISHED_ROUND, {}, order))
                reason = "perf takes a file without records for that of a killed recorder"
                changes.note("rebuilt", "the data section, as one empty round", reason)

    def _salvage(self, changes: Changes) -> Salvage:
        return Salvage(self._store, self._limit, changes, bool(self._before.faults))

    def _note_framing(self) -> None:
        store, changes, faults = self._store, self._changes, self._before.faults
        if parts := store.sections:
            what, missing = "the size of the data section", store.header.data.end - parts.file_size
            if parts.records_end is None:
                changes.note("rebuilt", what, "from the records that are there")
            elif missing > 0:
                changes.note("rebuilt", what, f"it reaches {missing} bytes past the file's end")
            elif len(parts.extents) == parts.declared:
                end = max(extent.section.end for extent in parts.extents if extent.section.size)
                changes.count("dropped", parts.file_size - end, "byte", "after the last section")
        if store.mode == "directory" or "dir_format" in (parts.features if parts else ()):
            gap = faults.get("directory.files")
            reason = gap.message if gap else "its files follow one another"
            changes.note("rebuilt", "the directory, as one file", reason)
        elif self._mode != store.header.mode:
            changes.note("rebuilt", "the pipe, in file mode", "every perf reads that best")
        containers = sum(self._before.report.counts.get(type, 0) for type in CONTAINERS)
        changes.count("rebuilt", containers, "compressed record", "written out uncompressed")

    def _unwanted(self, events: EventTable, keep_rounds: bool) -> dict[int, str]:
        unwanted: dict[int, str] = {}
        if self._store.thread_files:
            reason = "the rounds of one file promise nothing about the files that now follow it"
            unwanted[RecordType.FINISHED_ROUND] = reason
        elif not keep_rounds:
            reason = "records come too late for them, and without rounds a reader sorts them all"
            unwanted[RecordType.FINISHED_ROUND] = reason
        if not events.index_of_id:
            unwanted[RecordType.ID_INDEX] = "no attribute lists an id"
        if fitting := self._fitting:
            for type in {*self._before.report.counts, *RecordType} - {0, *CONTAINERS}:
                if why := fitting.why_dropped(type):
                    unwanted[type] = why
        return unwanted


def _ignore(_: FormatError) -> None:
    pass
