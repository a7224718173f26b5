format: 1
summary: A workload alone is followed with its children, and nobody else is.
rules: [synth.complete, synth.only, live.complete, live.fork]
before:
  - process: bystander
record: --namespaces
during:
  - process: child
    parent: workload
    namespaces: [uts]
  - exit: child
  - rename: bystander
    to: unseen
