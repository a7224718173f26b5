"""Testing a reader of perf.data: the adapter protocol, the fixtures, and built-in adapters."""
