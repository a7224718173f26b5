"""`refperf report` and `refperf top`: what a recording, or a running system, holds."""
