format: 1
summary: A newline in a path, and the four characters that /proc shows in its place.
rules: [maps.complete, maps.match-proc, live.maps]
before:
  - process: mapper
  - map: mapper
    name: "two\nlines.so"
  - map: mapper
    name: 'literal\012.so'
record: -p mapper
during:
  - map: mapper
    name: "two\nlines.so"
  - map: mapper
    name: 'literal\012.so'
