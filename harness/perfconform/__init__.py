"""The conformance suite for Linux perf.data."""
