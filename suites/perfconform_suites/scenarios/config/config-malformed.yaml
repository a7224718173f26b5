format: 1
summary: A malformed ~/.perfconfig gets a warning, and recording goes on.
rules: [recorder.finishes, recorder.warns, maps.complete]
perfconfig:
  text: |
    [record
    this is = = not a setting
before:
  - process: subject
record: -p subject
warns: \.perfconfig
