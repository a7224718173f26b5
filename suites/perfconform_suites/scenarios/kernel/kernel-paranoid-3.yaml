format: 1
summary: At perf_event_paranoid 3, Debian's kernels refuse everything, and others act as at 2.
sysctl: {kernel.perf_event_paranoid: 3}
unprivileged: true
record: -e cpu-clock
