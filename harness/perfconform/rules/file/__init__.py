"""The rules that can be judged from a perf.data file alone."""

# Importing each module of rules adds them to RULES.
from perfconform.rules.file import (  # noqa: F401
    attributes,
    dialects,
    features,
    ids,
    layout,
    namespaces,
    order,
    records,
    strings,
    synthesis,
)
from perfconform.rules.file.check import FileReport, check_file
from perfconform.rules.file.registry import RULES

__all__ = ["RULES", "FileReport", "check_file"]
