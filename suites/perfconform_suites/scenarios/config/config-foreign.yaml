format: 1
summary: Another user's ~/.perfconfig is ignored with a warning.
rules: [recorder.warns, maps.complete]
perfconfig:
  foreign: true
  text: |
    [core]
    proc-map-timeout = 0
before:
  - process: subject
record: -p subject
warns: \.perfconfig
