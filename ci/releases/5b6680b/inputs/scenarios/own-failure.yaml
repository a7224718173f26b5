format: 1
summary: perf drops the white space before a name, and no shipped known failure covers this scenario.
before:
  - {process: indented, name: "  indented"}
record: -p indented
