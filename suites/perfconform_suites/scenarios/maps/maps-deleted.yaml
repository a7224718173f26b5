format: 1
summary: A file that is deleted.
rules: [maps.complete, maps.match-proc, live.maps]
before:
  - process: mapper
  - map: mapper
    name: gone.so
    deleted: true
record: -p mapper
during:
  - map: mapper
    name: gone.so
    deleted: true
