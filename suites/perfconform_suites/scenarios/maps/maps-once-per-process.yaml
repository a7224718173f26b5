format: 1
summary: Maps are written for the process, not for each thread.
rules: [synth.once, maps.match-proc, live.maps]
before:
  - process: mapper
  - thread: helper
    in: mapper
  - thread: idler
    in: mapper
  - map: helper
    name: early.so
record: -a
during:
  - map: helper
    name: late.so
