"""The harness's reader of perf.data. The names below are also those of `perfconform` itself."""

from perfconform.perfdata.attribute import Attribute
from perfconform.perfdata.constants import ReadFormat, RecordType, SampleType
from perfconform.perfdata.damage import DecompressionLimitError, FormatError
from perfconform.perfdata.features import Feature
from perfconform.perfdata.header import Header, Section
from perfconform.perfdata.record import Place, Record
from perfconform.perfdata.recording import Recording, open
from perfconform.perfdata.tracing import EventField, EventFormat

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
    "open",
]
