"""Tools for one perf.data file: `check` with its rules, and `diff`."""
