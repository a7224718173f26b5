format: 1
summary: At perf_event_paranoid 0, anyone still records the whole machine.
rules: [recorder.finishes, live.complete]
sysctl: {kernel.perf_event_paranoid: 0}
unprivileged: true
record: -a
workload: true
