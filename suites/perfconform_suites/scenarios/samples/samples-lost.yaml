format: 1
summary: Samples that do not fit the ring buffer are counted, each once, in LOST records.
rules: [lost.accounted, samples.count]
before:
  - process: noisy
  - {pin: noisy, cpu: 0}
  - routines: noisy
record: -p noisy -e mem:VARIABLE:w:u -c 1 -m 1
paused:
  - {write: noisy, times: 2000}
during:
  # The kernel reports a loss with the next record that it can write.
  - {write: noisy, times: 5}
