"""Saving what can be saved of a file, and rewriting one for another perf."""
