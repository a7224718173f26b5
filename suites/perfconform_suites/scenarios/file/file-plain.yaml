format: 1
summary: The header, attributes and features against the machine and the flags.
rules: [header.machine, header.events, header.tracking, sample.layout, live.complete, samples.busy-thread]
record: -a --namespaces -g -T --sample-cpu -F 199
during:
  - process: child
    namespaces: [uts]
  - map: child
    name: code.so
  - spin: child
    milliseconds: 200
  - exit: child
