format: 1
summary: Anonymous executable memory, as a JIT compiler makes it, is called //anon.
rules: [maps.complete, maps.match-proc, live.maps]
before:
  - process: mapper
  - map: mapper
    protection: r-x
  - map: mapper
    protection: rwx
record: -p mapper
during:
  - map: mapper
    protection: r-x
  - map: mapper
    protection: rwx
