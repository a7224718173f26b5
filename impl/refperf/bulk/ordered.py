"""A large recording in time order, just as `refperf.reader.ordered` gives a small one."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from typing import Any

import numpy as np

from refperf.abi import RecordType, SampleType, cpu_mode
from refperf.bulk.arrays import Pieces, distinct, everywhere, groups
from refperf.bulk.batch import Batch
from refperf.bulk.deferred import DeferredChains
from refperf.bulk.intake import NO_TIME, Intake
from refperf.bulk.run import ArrayRun
from refperf.bulk.samples import decode_samples
from refperf.bulk.sorter import Sorter
from refperf.errors import failing_as
from refperf.reader import CounterHistory, Recording
from refperf.reader.layout import PREFIX
from refperf.reader.ordered import ABOUT_TASKS, ABSENT, Decoded, SampleRun, is_timed, time_of

_ROWS = 1 << 16
"""How many records become Python objects at a time."""
_MODE = cpu_mode(0xFFFF)
_SAVING = "cannot sort the recording in a temporary file", "TMPDIR chooses its folder"


def in_bulk(recording: Recording, with_records: bool) -> Iterator[SampleRun | Decoded]:
    with (
        failing_as(*_SAVING),
        tempfile.TemporaryFile() as spill,
        closing(DeferredChains(PREFIX[recording.order], as_user=True)) as deferred,
    ):
        intake = Intake(recording, ABOUT_TASKS, deferred, up_to_damage=True)
        sorter = Sorter(spill)
        for batch in intake.batches():
            if not is_timed(recording):
                batch.entries["time"] = 0
            sorter.add(batch)
        unpacker = _Unpacker(recording, intake, deferred, with_records)
        for entries, data, _ in sorter.batches():
            for first in range(0, len(entries), _ROWS):
                yield from unpacker.unpack(Batch(entries[first : first + _ROWS], data))
    if stop := intake.damage or intake.incomplete:
        raise stop


class _Unpacker:
    def __init__(
        self, recording: Recording, intake: Intake, deferred: DeferredChains, with_records: bool
    ) -> None:
        self._recording, self._intake, self._deferred = recording, intake, deferred
        self._with_records = with_records
        self._prefix = PREFIX[recording.order]
        self._counters = CounterHistory(recording.decoder)
        self._events = [*recording.events, None]
        # What a sample that reads counters stands for depends on all those before it.
        reads = [bool(event.attr["sample_type"] & SampleType.READ) for event in recording.events]
        self._one_by_one = np.array([*reads, True])

    def unpack(self, batch: Batch) -> Iterator[SampleRun | Decoded]:
        """The last entry of `_events` and of `_one_by_one` is for all that is no sample."""
        whole = self._samples(batch)
        apart = np.flatnonzero(self._one_by_one[batch.entries["kind"].clip(min=-1)]).tolist()
        for last, row in pairwise([-1, *apart, len(batch.entries)]):
            if row > last + 1:
                yield whole.part(last + 1, row)
            if row == len(batch.entries):
                break
            record = self._intake.record(batch, row)
            fields = self._recording.decoder.decode(record)
            decoded = Decoded(record, fields, time_of(record, fields))
            if record.type == RecordType.SAMPLE:
                yield SampleRun.of(
                    decoded, self._counters, whole.sites[whole.site_numbers[row]][-1]
                )
            else:
                yield decoded

    def _samples(self, batch: Batch) -> SampleRun:
        """With a row for every record. That of one which is no sample means nothing."""
        entries, count = batch.entries, len(batch.entries)
        records = batch.records
        words = {name: np.full(count, absent, np.uint64) for name, absent in ABSENT.items()}
        chains: dict[bytes | None, int] = {None: 0}
        chain_numbers = np.zeros(count, np.int64)
        for kind, rows in groups(entries["kind"]):
            if kind < 0:
                continue
            attr = self._recording.events[kind].sample_attr
            samples = decode_samples(records.select(rows), attr, self._prefix)
            words["period"][rows] = attr["sample_period"]
            for name in words.keys() & samples.words.keys():
                words[name][rows] = samples.words[name]
            if attr["sample_type"] & SampleType.CALLCHAIN:
                if attr["defer_callchain"]:
                    samples.callchain = self._deferred.completed(samples)
                own = _each(samples.callchain)
                chain_numbers[rows] = [chains.setdefault(chain, len(chains)) for chain in own]
        words["time"][words["time"] == np.uint64(NO_TIME)] = 0
        modes = everywhere(batch.data, self._prefix + "H")[entries["start"] + 4] & _MODE
        places = [words[name] for name in ("pid", "tid", "cpu", "ip")]
        columns = [entries["kind"].clip(min=-1), modes, *places, chain_numbers]
        firsts, numbers = distinct(columns)
        kinds, *middle, last = (column[firsts].tolist() for column in columns)
        events, packed = map(self._events.__getitem__, kinds), map([*chains].__getitem__, last)
        sites: list[Any] = list(zip(events, *middle, packed, strict=True))
        data = _each(records) if self._with_records else []
        return ArrayRun(sites, numbers.data, words["time"].data, words["period"].data, data)


def _each(pieces: Pieces) -> list[bytes]:
    data, ends = pieces.joined().tobytes(), np.cumsum(pieces.sizes).tolist()
    return [data[start:end] for start, end in pairwise([0, *ends])]
