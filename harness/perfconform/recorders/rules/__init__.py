"""Rules that judge a recording against what its scenario did. Importing a module registers them."""

from perfconform.recorders.rules import (  # noqa: F401
    census,
    containers,
    header,
    kernel_maps,
    live,
    maps,
    races,
    recorder,
    same_as_perf,
    samples,
    symbols,
    synthesis,
)
from perfconform.recorders.rules.base import RULES

__all__ = ["RULES"]
