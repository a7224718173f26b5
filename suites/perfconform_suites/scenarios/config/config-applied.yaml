format: 1
summary: A setting in ~/.perfconfig takes effect.
rules: [maps.timeout]
perfconfig:
  text: |
    [core]
    proc-map-timeout = 0
before:
  - process: subject
record: -p subject
