"""Which perf can read a file, from the file's traits and a table of what each perf knows."""
