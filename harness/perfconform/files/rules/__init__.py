"""The rules that can be judged from a perf.data file alone."""

from perfconform.results.registry import Registry

RULES = Registry.defined_in(__name__)
