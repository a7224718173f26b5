format: 1
summary: With --buildid-all, a binary has its build id though it has no sample.
rules: [build-ids.true, build-ids.complete]
before:
  - process: mapper
  - map: mapper
    backing: elf
    name: early
  - map: mapper
    name: not-elf.bin
record: -a --buildid-all
without: [-B]
during:
  - map: mapper
    backing: elf
    name: late
