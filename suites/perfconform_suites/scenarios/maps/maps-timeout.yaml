format: 1
summary: When --proc-map-timeout is reached, the last record has its flag, and there is a warning.
rules: [maps.timeout, recorder.warns]
before:
  - process: mapper
record: -p mapper --proc-map-timeout 0
warns: time.?out|timed out
