format: 1
summary: Two CPUs take turns, and time order holds across FINISHED_ROUND.
rules: [order.rounds, live.timing, samples.busy-thread]
before:
  - process: left
  - pin: left
    cpu: 0
  - process: right
  - pin: right
    cpu: 1
# Each burst is half of a ring, which wakes the recorder, and all of them fit even if it sleeps.
record: -p left,right -m 64 --sample-cpu
during:
  - rename: right
    to: early
  - rename: left
    to: burst
    times: 2600
  - spin: right
    milliseconds: 150
  - rename: right
    to: burst
    times: 2600
  - rename: left
    to: late
