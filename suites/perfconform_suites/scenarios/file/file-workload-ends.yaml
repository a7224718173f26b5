format: 1
summary: The workload's end ends the recording, and its status is passed on.
rules: [recorder.status, live.exit]
record: -e cpu-clock
workload: {status: 7}
