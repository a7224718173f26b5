format: 1
summary: Spaces inside and at the end of a path.
rules: [maps.complete, maps.match-proc, live.maps]
before:
  - process: mapper
  - map: mapper
    name: lib with  spaces.so
  - map: mapper
    name: "trailing "
record: -p mapper
during:
  - map: mapper
    name: lib with  spaces.so
  - map: mapper
    name: "trailing "
