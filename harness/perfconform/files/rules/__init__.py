"""The rules that can be judged from a perf.data file alone."""

# Importing each module of rules adds them to RULES.
from perfconform.files.rules import (  # noqa: F401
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
from perfconform.files.scan import RULES

__all__ = ["RULES"]
