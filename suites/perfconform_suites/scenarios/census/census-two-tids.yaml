format: 1
summary: With -t and two threads of one process, what they share is written once.
rules: [census.matches-ps, synth.once, maps.complete]
before:
  - process: server
    namespaces: [net]
  - thread: worker-1
    in: server
  - thread: worker-2
    in: server
  - process: bystander
record: -t worker-1,worker-2 --namespaces
