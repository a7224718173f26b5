format: 1
summary: An empty ~/.perfconfig.
rules: [recorder.finishes, maps.complete]
perfconfig:
  text: ""
before:
  - process: subject
record: -p subject
