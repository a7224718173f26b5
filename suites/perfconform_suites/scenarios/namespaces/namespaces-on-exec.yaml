format: 1
summary: An exec writes a COMM and maps, and no NAMESPACES.
rules: [live.only, live.comm, live.maps]
before:
  - process: launcher
    namespaces: [net]
record: -a --namespaces
during:
  - exec: launcher
    name: launched
