format: 1
summary: A workload that cannot start is an error, with its cause.
rules: [recorder.refuses]
record: -e cpu-clock
workload: {starts: false}
