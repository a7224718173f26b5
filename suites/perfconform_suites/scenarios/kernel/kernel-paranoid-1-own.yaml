format: 1
summary: At perf_event_paranoid 1, a user records a command, in the kernel too.
rules: [recorder.finishes, live.complete, kernel.map]
sysctl: {kernel.perf_event_paranoid: 1}
unprivileged: true
record: -e cpu-clock
workload: true
