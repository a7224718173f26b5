"""refperf's reader of perf.data. Records are framed first, and decoded on demand."""

from refperf.reader.attr import Event, parse_attr
from refperf.reader.counters import CounterHistory
from refperf.reader.damage import Damage, Incomplete
from refperf.reader.decoder import Decoder
from refperf.reader.framing import Block, Record, split_records
from refperf.reader.layout import Fields
from refperf.reader.names import event_name
from refperf.reader.recording import Recording

__all__ = [
    "Block",
    "CounterHistory",
    "Damage",
    "Decoder",
    "Event",
    "Fields",
    "Incomplete",
    "Record",
    "Recording",
    "event_name",
    "parse_attr",
    "split_records",
]
