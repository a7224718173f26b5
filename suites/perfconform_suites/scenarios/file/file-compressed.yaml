format: 1
summary: Compression with -z.
rules: [header.storage, header.mode, live.complete, samples.busy-thread]
record: -a --namespaces -z
during:
  - process: child
    namespaces: [uts]
  - map: child
    name: code.so
  - spin: child
    milliseconds: 200
  - exit: child
