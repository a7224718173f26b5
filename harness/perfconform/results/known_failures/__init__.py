"""Known failures: results that are expected to fail, and that fail the run once they pass."""

from perfconform.results.known_failures.entry import KnownFailure, apply
from perfconform.results.known_failures.listing import load, load_shipped

__all__ = ["KnownFailure", "apply", "load", "load_shipped"]
