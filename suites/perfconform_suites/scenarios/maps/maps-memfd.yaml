format: 1
summary: A memfd, private and shared.
rules: [maps.complete, maps.match-proc, live.maps]
before:
  - process: mapper
  - map: mapper
    backing: memfd
    name: jit cache
  - map: mapper
    backing: memfd
    name: shared
    shared: true
record: -p mapper
during:
  - map: mapper
    backing: memfd
    name: jit cache
  - map: mapper
    backing: memfd
    name: shared
    shared: true
