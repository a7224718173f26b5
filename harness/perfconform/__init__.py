"""The conformance suite for Linux perf.data.

The names here are the public API, described in docs/api.md. They are loaded on first use, because
the reader needs numpy and most commands do not.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from perfconform.perfdata import (
        Attribute,
        DecompressionLimitError,
        EventField,
        EventFormat,
        Feature,
        FormatError,
        Header,
        Place,
        ReadFormat,
        Record,
        Recording,
        RecordType,
        SampleType,
        Section,
        open,
    )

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


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("perfconform.perfdata"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
