format: 1
summary: With -d, maps of data are written too, with the data flag.
rules: [maps.complete, maps.match-proc, live.maps]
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
record: -p mapper -d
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
