format: 1
summary: Names of falling length, so that a reused buffer leaves old bytes in the padding.
rules: [maps.complete, maps.match-proc, live.maps]
before:
  - process: mapper
  - map: mapper
    name: xxx
  - map: mapper
    name: xxxxxxxxxxxxxxxxxxxxx
  - map: mapper
    name: x
  - map: mapper
    name: xxxxxxxxxxxxxxxxxx
  - map: mapper
    name: xxxxxx
record: -p mapper
during:
  - map: mapper
    name: xxx
  - map: mapper
    name: xxxxxxxxxxxxxxxxxxxxx
  - map: mapper
    name: x
  - map: mapper
    name: xxxxxxxxxxxxxxxxxx
  - map: mapper
    name: xxxxxx
