format: 1
summary: With --buildid-mmap, an ELF file has its build id, and other files their inode.
rules: [maps.build-id, maps.match-proc, live.maps]
before:
  - process: mapper
  - map: mapper
    backing: elf
    name: program
  - map: mapper
    name: not-elf.bin
record: -p mapper --buildid-mmap
during:
  - map: mapper
    backing: elf
    name: program
  - map: mapper
    name: not-elf.bin
