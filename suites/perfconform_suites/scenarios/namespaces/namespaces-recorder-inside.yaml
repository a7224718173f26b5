format: 1
summary: The recorder runs in a pid namespace, and writes the ids of that one.
rules: [synth.complete, namespaces.match-proc, live.fork]
pid-namespace: true
before:
  - process: neighbour
record: -a --namespaces
during:
  - process: nested
    namespaces: [pid]
  - exit: nested
