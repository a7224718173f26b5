"""One conversion, from an open recording to the files of a trace."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

import numpy as np

from refperf.bulk.arrays import Array, Pieces, groups
from refperf.bulk.batch import Batch
from refperf.bulk.deferred import DeferredChains
from refperf.bulk.ids import EventIds
from refperf.bulk.intake import Intake
from refperf.bulk.samples import BadRow, Samples, decode_samples
from refperf.bulk.sorter import Sorter
from refperf.ctf import metadata
from refperf.ctf.counters import split_by_counter
from refperf.ctf.non_samples import NonSamples
from refperf.ctf.progress import Progress
from refperf.ctf.samples import SampleClass
from refperf.ctf.streams import Events, Streams
from refperf.reader import CounterHistory, Recording
from refperf.reader.layout import PREFIX

MAX_TIME = 2**63 - 2
"""CTF readers count nanoseconds in a signed 64-bit integer."""


@dataclass
class Summary:
    samples: int = 0
    non_samples: int = 0
    record_bytes: int = 0
    """The size of the records that were converted, which is the size that perf reports."""
    warnings: list[str] = field(default_factory=list)


def convert(
    recording: Recording,
    folder: Path,
    progress: Progress,
    *,
    all: bool,
    namespaces: bool,
    tod: bool,
) -> Summary:
    prefix = PREFIX[recording.order]
    clock = metadata.Clock.time_of_day(recording) if tod else metadata.Clock()
    non_samples = NonSamples(prefix, all=all, namespaces=namespaces)
    uuid = uuid4()
    with tempfile.TemporaryFile(dir=folder) as spill, closing(DeferredChains(prefix)) as deferred:
        intake = Intake(recording, non_samples.types, deferred)
        sorter = Sorter(spill)
        total = sum(region.end - region.start for region in recording.regions)
        for batch in intake.batches():
            sorter.add(batch)
            progress("Sorting", intake.position, total)

        encoder = _Encoder(
            recording, intake, non_samples, deferred, MAX_TIME - max(clock.offset, 0)
        )
        streams = Streams(folder, uuid, prefix)
        done = 0
        for batch in sorter.batches():
            streams.write(list(encoder.events(batch)), encoder.times(batch))
            done += len(batch.entries)
            progress("Writing", done, sorter.count)

    classes = [sample_class.declared for sample_class in encoder.classes] + non_samples.classes
    text = metadata.render(recording, uuid, clock, classes)
    (folder / "metadata").write_text(text, encoding="utf-8")
    return encoder.summary()


class _Encoder:
    """The second pass: from batches in time order to events."""

    def __init__(
        self,
        recording: Recording,
        intake: Intake,
        non_samples: NonSamples,
        deferred: DeferredChains,
        max_time: int,
    ) -> None:
        self.classes = [SampleClass(recording, event) for event in recording.events]
        self._recording = recording
        self._intake = intake
        self._non_samples = non_samples
        self._deferred = deferred
        self._history = CounterHistory(recording.decoder)
        self._ids = EventIds(recording.events)
        self._max_time = np.uint64(max(max_time, 0))
        self._last_time = 0
        self._moved = 0
        self._samples = 0
        self._sample_bytes = 0

    def events(self, batch: Batch) -> Iterator[Events]:
        records = batch.records
        for kind, rows in groups(batch.entries["kind"]):
            if kind < 0:
                for index, own, columns in self._non_samples.encode(~kind, records.select(rows)):
                    # perf puts every non-sample in the stream of CPU 0.
                    cpus = np.zeros(len(own), np.uint32)
                    yield Events(len(self.classes) + index, rows[own], cpus, columns)
                continue
            try:
                for events in self._sample_events(kind, rows, records.select(rows)):
                    self._samples += len(events.rows)
                    self._sample_bytes += int(records.sizes[events.rows].sum())
                    yield events
            except BadRow as bad:
                self._intake.reject(batch, rows[bad.row], bad.cause)

    def times(self, batch: Batch) -> Array:
        """A time that no reader takes, such as that of perf's off-CPU samples, becomes the last."""
        times: Array = batch.entries["time"].copy()
        usable = int(np.searchsorted(times, self._max_time, side="right"))
        if usable:
            self._last_time = int(times[usable - 1])
        times[usable:] = self._last_time
        self._moved += len(times) - usable
        return times

    def summary(self) -> Summary:
        intake = self._intake
        size = self._sample_bytes + intake.non_sample_bytes
        summary = Summary(self._samples, intake.non_sample_count, size)
        if intake.incomplete:
            summary.warnings.append(f"{intake.incomplete}; every whole record was converted")
        if left_out := self._recording.left_out():
            summary.warnings.append(left_out)
        if unknown := sum(sample_class.lacks_format for sample_class in self.classes):
            summary.warnings.append(
                f"no tracing data describes {unknown} of the tracepoints: their fields are left out"
            )
        if self._moved:
            summary.warnings.append(
                f"{self._moved} of the records have a time too large for CTF readers: "
                "they are at the end of the trace"
            )
        return summary

    def _sample_events(self, event: int, rows: Array, records: Pieces) -> Iterator[Events]:
        attr = self._recording.events[event].sample_attr
        samples = decode_samples(records, attr, PREFIX[self._recording.order])
        if attr["defer_callchain"]:
            samples.callchain = self._deferred.completed(samples)
        if samples.counters is None:
            yield self._of_class(event, rows, samples)
            return
        members = split_by_counter(samples, samples.counters, attr, self._history, self._ids)
        for member, picked, own in members:
            if member != event:
                own.raw = self.classes[member].blank_raw(len(own))
            try:
                yield self._of_class(member, rows[picked], own)
            except BadRow as bad:
                raise BadRow(picked[bad.row], bad.cause) from None

    def _of_class(self, event: int, rows: Array, samples: Samples) -> Events:
        return Events(event, rows, samples.word("cpu"), self.classes[event].columns(samples))
