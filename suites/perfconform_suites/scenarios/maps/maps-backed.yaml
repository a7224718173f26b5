format: 1
summary: Code in a file, from its start and from an offset.
rules: [maps.complete, maps.match-proc, live.maps]
before:
  - process: mapper
  - map: mapper
    name: libplain.so
  - map: mapper
    name: liboffset.so
    offset: 3
    pages: 5
record: -p mapper
during:
  - map: mapper
    name: libplain.so
  - map: mapper
    name: liboffset.so
    offset: 3
    pages: 5
