format: 1
summary: A pipe's features, which are records, against the machine and the run.
rules: [header.mode, features.command, features.cpu, features.topology, features.pmus]
before:
  - process: child
  - pin: child
    cpu: 0
record: -C 0 -e cpu-clock -e dummy --sample-cpu -o -
without: [-B]
during:
  - spin: child
    milliseconds: 200
