format: 1
summary: Paths just short of PATH_MAX, at it and past it, and an ordinary map after them.
rules: [maps.complete, maps.match-proc, live.maps]
before:
  - process: mapper
  - map: mapper
    name: ordinary.so
  - map: mapper
    name: near.so
    path-length: 4087
  - map: mapper
    name: edge.so
    path-length: 4095
  - map: mapper
    name: past.so
    path-length: 5000
record: -p mapper
during:
  - map: mapper
    name: ordinary.so
  - map: mapper
    name: near.so
    path-length: 4087
  - map: mapper
    name: edge.so
    path-length: 4095
  - map: mapper
    name: past.so
    path-length: 5000
