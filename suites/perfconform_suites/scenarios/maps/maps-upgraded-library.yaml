format: 1
summary: With --buildid-mmap, a file that was deleted while it was mapped still has its build id.
rules: [maps.build-id]
before:
  - process: mapper
  - {map: mapper, backing: elf, name: upgraded.so, deleted: true}
record: -p mapper --buildid-mmap
