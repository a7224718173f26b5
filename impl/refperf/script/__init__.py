"""Each sample written out: as the lines of `refperf script`, or as JSON."""
