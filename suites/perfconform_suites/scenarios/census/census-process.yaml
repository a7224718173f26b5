format: 1
summary: With -p, every thread of the process and its new children, and nobody else.
rules: [census.matches-ps, synth.only, namespaces.match-proc, live.complete]
before:
  - process: server
    namespaces: [net]
  - thread: worker-1
    in: server
  - thread: worker-2
    in: server
  - process: bystander
record: -p server --namespaces
during:
  - process: child
    parent: worker-1
  - rename: bystander
    to: unseen
