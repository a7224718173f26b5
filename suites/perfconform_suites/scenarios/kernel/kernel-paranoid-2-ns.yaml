format: 1
summary: >-
  --namespaces is refused to a user who may record without it.
rules: [recorder.refuses]
sysctl: {kernel.perf_event_paranoid: 2}
unprivileged: true
record: --namespaces
workload: true
