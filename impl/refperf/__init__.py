"""The reference recorder, reader and CTF converter for perf.data. Use it as a command."""
