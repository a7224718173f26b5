format: 1
summary: At perf_event_paranoid 1, -a is refused.
rules: [recorder.refuses]
sysctl: {kernel.perf_event_paranoid: 1}
unprivileged: true
record: -a
workload: true
