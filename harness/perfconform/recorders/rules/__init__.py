"""Rules that judge a recording against what its scenario did."""

from perfconform.results.registry import Registry

RULES = Registry.defined_in(__name__)
