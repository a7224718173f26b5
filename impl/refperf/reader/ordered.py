"""Samples, and the records that say whose they are, in the order of their times.

Records without a time come first, and equal times keep the order of the file.
"""

import struct
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from refperf.abi import Context, RecordType, cpu_mode
from refperf.reader.attr import Event
from refperf.reader.counters import CounterHistory
from refperf.reader.damage import Damage
from refperf.reader.framing import Record
from refperf.reader.layout import PREFIX, ByteOrder, Fields
from refperf.reader.recording import Recording

NO_ID = 0xFFFF_FFFF
SECOND = 10**9
ABSENT = {"pid": NO_ID, "tid": NO_ID, "cpu": NO_ID, "ip": 0, "period": 0, "time": 0}
"""What stands for a field that a sample lacks."""
_ABOUT_TASKS = "MMAP MMAP2 COMM FORK EXIT NAMESPACES KSYMBOL LOST LOST_SAMPLES"
ABOUT_TASKS = frozenset(int(RecordType[name]) for name in _ABOUT_TASKS.split())
"""The records that change what a sample means, or say that some are missing."""

Site = tuple[Event, int, int, int, int, int, bytes | None]
"""What many samples have in common: event, CPU mode, pid, tid, CPU, ip and packed call chain."""


class Decoded(NamedTuple):
    record: Record
    fields: Fields
    time: int


@dataclass(slots=True)
class SampleRun:
    """Consecutive samples, as columns."""

    sites: list[Site]
    """At least those of these samples."""
    site_numbers: Sequence[int]
    """For each sample, an index into `sites`."""
    times: Sequence[int]
    periods: Sequence[int]
    records: list[bytes]
    """Their bytes, for whoever has asked for them."""

    @classmethod
    def of(cls, sample: Decoded, counters: CounterHistory, chain: bytes | None) -> "SampleRun":
        """One for each event that the sample stands for."""
        record, fields, time = sample
        pid, tid, cpu, ip = (fields.get(name, ABSENT[name]) for name in ("pid", "tid", "cpu", "ip"))
        counted, mode = counters.periods(record, fields), cpu_mode(record.misc)
        return cls(
            [(event, mode, pid, tid, cpu, ip, chain) for event, _ in counted],
            list(range(len(counted))),
            [time] * len(counted),
            [period for _, period in counted],
            [record.data] * len(counted),
        )

    def part(self, start: int, stop: int) -> "SampleRun":
        where = slice(start, stop)
        columns = self.site_numbers[where], self.times[where], self.periods[where]
        return type(self)(self.sites, *columns, self.records[where])

    def distinct_sites(self) -> Iterable[int]:
        """Their numbers, in the order in which they first come."""
        return dict.fromkeys(self.site_numbers)

    def totals(self) -> Iterable[tuple[int, int, int]]:
        """Each site's number, with the count of its samples and the sum of their periods."""
        counts = Counter(self.site_numbers)
        periods = dict.fromkeys(counts, 0)
        for number, period in zip(self.site_numbers, self.periods, strict=True):
            periods[number] += period
        return zip(counts, counts.values(), periods.values(), strict=True)

    def stamps(self, tick: int) -> list[int]:
        """For one sample after another: its whole seconds, the ticks after them, and its period."""
        return [
            value
            for time, period in zip(self.times, self.periods, strict=True)
            for value in (time // SECOND, time % SECOND // tick, period)
        ]


def pack_chain(chain: Sequence[int], order: ByteOrder) -> bytes:
    return struct.pack(f"{PREFIX[order]}{len(chain)}Q", *chain)


def unpack_chain(chain: bytes, order: ByteOrder) -> tuple[int, ...]:
    return struct.unpack(f"{PREFIX[order]}{len(chain) // 8}Q", chain)


def time_of(record: Record, fields: Fields) -> int:
    """0 if it has none."""
    stamp = fields if record.type == RecordType.SAMPLE else fields.get("sample_id", {})
    time: int = stamp.get("time", 0)
    return 0 if time == 2**64 - 1 else time


def is_timed(recording: Recording) -> bool:
    """If only its samples have times, the order of the file is all that there is to go by."""
    return bool(recording.events and recording.events[0].attr["sample_id_all"])


def in_memory(recording: Recording) -> Iterator[SampleRun | Decoded]:
    """Damage is raised after all that comes before it in the file."""
    kept, damage = [], None
    deferred: dict[tuple[int, int], Sequence[int]] = {}
    try:
        for record in recording.records():
            fields = recording.decoder.decode(record)
            if record.type == RecordType.SAMPLE or record.type in ABOUT_TASKS:
                kept.append(Decoded(record, fields, time_of(record, fields)))
            elif record.type == RecordType.CALLCHAIN_DEFERRED:
                tid = fields.get("sample_id", {}).get("tid", 0)
                deferred.setdefault((fields["cookie"], tid), fields["ips"])
    except Damage as error:
        damage = error
    counters = CounterHistory(recording.decoder)
    for decoded in sorted(kept, key=attrgetter("time")) if is_timed(recording) else kept:
        if decoded.record.type != RecordType.SAMPLE:
            yield decoded
            continue
        chain = decoded.fields.get("callchain")
        if chain and recording.decoder.event_of(decoded.record).attr["defer_callchain"]:
            chain = _completed(chain, decoded.fields.get("tid", 0), deferred)
        yield SampleRun.of(
            decoded, counters, None if chain is None else pack_chain(chain, recording.order)
        )
    if damage:
        raise damage


def _completed(
    chain: Sequence[int], tid: int, deferred: dict[tuple[int, int], Sequence[int]]
) -> Sequence[int]:
    """With the user part in place of the cookie that stands for it."""
    for key in ((chain[-1], tid), (chain[-1], 0)) if Context.USER_DEFERRED in chain[-2:-1] else ():
        if key in deferred:
            return *chain[:-2], Context.USER, *deferred[key]
    return chain
