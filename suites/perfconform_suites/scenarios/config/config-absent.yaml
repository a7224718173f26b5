format: 1
summary: There is no ~/.perfconfig.
rules: [recorder.finishes, maps.complete]
before:
  - process: subject
record: -p subject
