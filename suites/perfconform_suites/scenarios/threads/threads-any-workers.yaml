format: 1
summary: One, two and seven synthesis workers write the same records.
rules: [synth.any-workers, synth.once]
before:
  - crowd: crowd
    processes: 11
    threads: 4
record:
  - -a --namespaces --num-thread-synthesize 1
  - -a --namespaces --num-thread-synthesize 2
  - -a --namespaces --num-thread-synthesize 7
