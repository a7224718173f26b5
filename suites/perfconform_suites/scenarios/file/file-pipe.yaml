format: 1
summary: Pipe mode, into a real pipe.
rules: [header.mode, header.machine, live.complete, samples.busy-thread]
record: -a --namespaces -o -
during:
  - process: child
    namespaces: [uts]
  - map: child
    name: code.so
  - spin: child
    milliseconds: 200
  - exit: child
