format: 1
summary: Paths with bytes above 127, in UTF-8 and not.
rules: [maps.complete, maps.match-proc, live.maps]
before:
  - process: mapper
  - map: mapper
    name: grüß.so
  - map: mapper
    name: {hex: e9 2e 73 6f}
record: -p mapper
during:
  - map: mapper
    name: grüß.so
  - map: mapper
    name: {hex: e9 2e 73 6f}
