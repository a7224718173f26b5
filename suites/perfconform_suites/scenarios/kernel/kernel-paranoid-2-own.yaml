format: 1
summary: At perf_event_paranoid 2, a user records a command in user space.
rules: [recorder.finishes, live.complete]
sysctl: {kernel.perf_event_paranoid: 2}
unprivileged: true
record: -e cpu-clock
workload: true
