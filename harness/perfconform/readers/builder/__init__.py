"""Turns a description into a perf.data file and the lines that a reader should print for it.

The builder is a witness against the readers, so it shares no layout and no constant with them.
"""
