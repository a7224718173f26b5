format: 1
summary: With -t, one thread that is not a leader, and the maps of its process.
rules: [census.matches-ps, synth.only, maps.complete, live.complete]
before:
  - process: server
    namespaces: [net]
  - thread: worker-1
    in: server
  - thread: worker-2
    in: server
  - process: bystander
record: -t worker-1 --namespaces
during:
  - rename: worker-1
    to: seen
  - rename: worker-2
    to: unseen
