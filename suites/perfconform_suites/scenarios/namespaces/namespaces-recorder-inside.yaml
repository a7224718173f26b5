format: 1
summary: The recorder runs in a pid namespace, and writes the ids of that one.
rules: [namespaces.match-proc, synth.complete, live.fork]
pid-namespace: true
before:
  - process: neighbour
record: -a --namespaces
during:
  - process: nested
    namespaces: [pid]
  - exit: nested
