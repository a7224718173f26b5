"""What passes on its way to the output: samples, losses, mapped binaries and BPF programs."""

from collections.abc import Callable

from refperf import abi
from refperf.abi import HEADER, HOST_PID, U64, Misc, RecordType, SampleType
from refperf.record.build_ids import BuildIds
from refperf.record.features import BuildIdEntry
from refperf.record.records import Mapping, Source

_SAMPLE, _MMAP2, _LOST = int(RecordType.SAMPLE), int(RecordType.MMAP2), int(RecordType.LOST)
_LOST_SAMPLES, _BPF_EVENT = int(RecordType.LOST_SAMPLES), int(RecordType.BPF_EVENT)
_PATH = abi.MAP_RANGE.size + abi.MMAP2.size


class Tally:
    def __init__(
        self, sample_type: int, with_build_ids: bool, on_bpf_load: Callable[[int], object] | None
    ) -> None:
        self._on_bpf_load = on_bpf_load
        self.samples = 0
        self.first_time = (1 << 64) - 1
        self.last_time = 0
        self._lost_in_rings = 0
        self._lost_by_counters = 0
        # Every event's samples start alike: perhaps IDENTIFIER, then IP, TID and TIME.
        before_time = sample_type & (SampleType.IDENTIFIER | SampleType.IP | SampleType.TID)
        self._time_offset = HEADER.size + 8 * before_time.bit_count()
        self._build_ids = BuildIds() if with_build_ids else None
        self._binaries: dict[tuple[bytes, bytes], bytes] = {}

    @property
    def lost(self) -> int:
        """LOST and LOST_SAMPLES count the same records in two ways."""
        return max(self._lost_in_rings, self._lost_by_counters)

    def add(self, records: bytes) -> None:
        times = []
        offset, end = 0, len(records)
        while offset < end:
            kind, misc, size = HEADER.unpack_from(records, offset)
            if kind == _SAMPLE:
                times.append(U64.unpack_from(records, offset + self._time_offset)[0])
            elif kind == _MMAP2:
                self._add_binary(misc, records[offset + HEADER.size : offset + size])
            elif kind == _LOST:
                self._lost_in_rings += abi.LOST.unpack_from(records, offset + HEADER.size)[1]
            elif kind == _LOST_SAMPLES:
                self._lost_by_counters += U64.unpack_from(records, offset + HEADER.size)[0]
            elif kind == _BPF_EVENT and self._on_bpf_load:
                what, _, program, _ = abi.BPF_EVENT.unpack_from(records, offset + HEADER.size)
                if what == abi.BPF_EVENT_PROG_LOAD:
                    self._on_bpf_load(program)
            offset += size
        if times:
            self.samples += len(times)
            self.first_time = min(self.first_time, min(times))
            self.last_time = max(self.last_time, max(times))

    def build_ids(self) -> list[BuildIdEntry]:
        """Newest first: if mount namespaces put two binaries at one path, perf gives the last
        entry's id to the one that was mapped first."""
        binaries = dict.fromkeys((path, found) for (path, _), found in self._binaries.items())
        return [(HOST_PID, Misc.USER, *binary) for binary in reversed(binaries)]

    def _add_binary(self, misc: int, body: bytes) -> None:
        """The id is read now, while the process is likely to be there to lead to its file."""
        if not self._build_ids or misc & ~Misc.PROC_MAP_PARSE_TIMEOUT != Misc.USER:
            return
        file = abi.MMAP2.unpack_from(body, abi.MAP_RANGE.size)[1]
        path = body[_PATH : body.index(0, _PATH)]
        if (path, file) not in self._binaries:
            source = Source(path, misc)
            source.major, source.minor, source.inode, source.generation = abi.MMAP2_INODE.unpack(
                file
            )
            _pid, tid, start, length = abi.MAP_RANGE.unpack_from(body)
            if build_id := self._build_ids.of(tid, Mapping(start, start + length, source)):
                self._binaries[path, file] = build_id
