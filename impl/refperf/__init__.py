"""The reference recorder, reader and CTF converter for perf.data. Use it as a command."""

# Asking importlib.metadata would take longer than the rest of `refperf record` takes to start.
__version__ = "0.1.0"
