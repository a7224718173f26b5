format: 1
summary: With tasks described at the end, the workload is still described only once.
rules: [synth.once]
record: --tail-synthesize
workload: true
