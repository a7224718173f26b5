format: 1
summary: SIGINT ends the recording while its workload still runs.
rules: [recorder.finishes, live.complete]
record: -e cpu-clock
stop: SIGINT
