format: 1
summary: The ring buffer overflows, and LOST records count exactly what is missing.
rules: [lost.accounted]
before:
  - process: noisy
  - pin: noisy
    cpu: 0
record: -p noisy -e dummy -m 1
paused:
  - rename: noisy
    to: flood
    times: 3000
during:
  # The kernel reports a loss with the next record that it can write.
  - rename: noisy
    to: calm
