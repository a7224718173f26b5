"""The harness's reader and writer of perf.data. `perfconform` itself has the same names."""

from perfconform.perfdata.attribute import Attribute
from perfconform.perfdata.constants import ReadFormat, RecordType, SampleType
from perfconform.perfdata.damage import DecompressionLimitError, FormatError
from perfconform.perfdata.features import Feature
from perfconform.perfdata.header import Header, Section
from perfconform.perfdata.record import Place, Record
from perfconform.perfdata.recording import Recording, open
from perfconform.perfdata.tracing import EventField, EventFormat
from perfconform.perfdata.writer import Writer

__all__ = [
    "Attribute",
    "DecompressionLimitError",
    "EventField",
    "EventFormat",
    "Feature",
    "FormatError",
    "Header",
    "Place",
    "ReadFormat",
    "Record",
    "RecordType",
    "Recording",
    "SampleType",
    "Section",
    "Writer",
    "open",
]
