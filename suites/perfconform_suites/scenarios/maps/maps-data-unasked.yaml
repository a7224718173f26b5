format: 1
summary: Without -d, no map of data is written.
rules: [maps.match-proc, live.only]
before:
  - process: mapper
  - map: mapper
    name: table.db
    protection: rw-
    shared: true
  - map: mapper
    name: constants
    protection: r--
  - map: mapper
    protection: rw-
  - map: mapper
    name: code.so
record: -p mapper
during:
  - map: mapper
    name: table.db
    protection: rw-
    shared: true
  - map: mapper
    name: constants
    protection: r--
  - map: mapper
    protection: rw-
  - map: mapper
    name: code.so
