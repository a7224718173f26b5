format: 1
summary: Shared and private maps, of a file and of anonymous memory.
rules: [maps.complete, maps.match-proc, live.maps]
before:
  - process: mapper
  - map: mapper
    name: private.so
  - map: mapper
    name: shared.so
    shared: true
  - map: mapper
    shared: true
    protection: rwx
record: -p mapper
during:
  - map: mapper
    name: private.so
  - map: mapper
    name: shared.so
    shared: true
  - map: mapper
    shared: true
    protection: rwx
