"""The event class of each perf event, and its columns."""

import numpy as np

from refperf.abi import EventType, Feature, SampleType
from refperf.bulk.arrays import Pieces
from refperf.bulk.samples import Samples
from refperf.ctf.metadata import HEX32, HEX64, S32, U32, U64, EventClass, Field
from refperf.ctf.streams import Column
from refperf.ctf.tracepoints import TracepointField
from refperf.event_names import NAMED
from refperf.reader import Event, Recording, event_name
from refperf.reader.layout import PREFIX

_WORDS = (
    (SampleType.IP, "ip", HEX64),
    (SampleType.TID, "tid", S32),
    (SampleType.TID, "pid", S32),
    (SampleType.ID | SampleType.IDENTIFIER, "id", U64),
    (SampleType.STREAM_ID, "stream_id", U64),
    (SampleType.PERIOD, "period", U64),
    (SampleType.WEIGHT, "weight", U64),
    (SampleType.DATA_SRC, "data_src", U64),
    (SampleType.TRANSACTION, "transaction", U64),
)
_CALLCHAIN = (
    Field("perf_callchain_size", U32),
    Field("perf_callchain", HEX64, "perf_callchain_size"),
)
_BPF_PAYLOAD = Field("raw_len", U32), Field("raw_data", HEX32, "raw_len")


class SampleClass:
    def __init__(self, recording: Recording, event: Event) -> None:
        attr = event.attr
        self._prefix = PREFIX[recording.order]
        self._words = [(name, type) for bits, name, type in _WORDS if attr["sample_type"] & bits]
        self._has_callchain = bool(attr["sample_type"] & SampleType.CALLCHAIN)
        self._is_bpf_output = (attr["type"], attr["config"]) == NAMED["bpf-output"]
        self._traced: list[TracepointField] = []
        self._blank_size = 0
        fields = [Field(f"perf_{name}", type) for name, type in self._words]
        fields += _CALLCHAIN if self._has_callchain else ()
        fields += _BPF_PAYLOAD if self._is_bpf_output else ()

        is_tracepoint = attr["type"] == EventType.TRACEPOINT
        has_fields = is_tracepoint and bool(attr["sample_type"] & SampleType.RAW)
        tracepoint = recording.tracepoint(event) if has_fields else None
        self.lacks_format = has_fields and not tracepoint
        if tracepoint:
            long_size = recording.features[Feature.TRACING_DATA].long_size
            taken = {field.name for field in fields}
            self._traced = [TracepointField(f, long_size, taken) for f in tracepoint.fields]
            self._blank_size = max((f.offset + f.size for f in tracepoint.fields), default=0)
            fields += [field for traced in self._traced for field in traced.declared]
        self.declared = EventClass(event_name(event), tuple(fields))

    def columns(self, samples: Samples) -> list[Column]:
        columns: list[Column] = [samples.word(name).astype(type.code) for name, type in self._words]
        if self._has_callchain:
            columns += [(samples.callchain.sizes // 8).astype(np.uint32), samples.callchain]
        if self._is_bpf_output:
            counts = samples.raw.sizes // 4
            columns += [counts.astype(np.uint32), samples.raw._replace(sizes=4 * counts)]
        for traced in self._traced:
            columns += traced.columns(samples.raw, self._prefix)
        return columns

    def blank_raw(self, rows: int) -> Pieces:
        """Raw data of zeros, for a counter that was read by another event's sample."""
        size = min(self._blank_size, 0xFFFF)
        return Pieces(np.zeros(size, np.uint8), np.zeros(rows, np.int64), np.full(rows, size))
