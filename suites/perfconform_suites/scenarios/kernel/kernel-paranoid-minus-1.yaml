format: 1
summary: At perf_event_paranoid -1, anyone records the whole machine.
rules: [recorder.finishes, live.complete, kernel.map]
sysctl: {kernel.perf_event_paranoid: -1}
unprivileged: true
record: -a
workload: true
