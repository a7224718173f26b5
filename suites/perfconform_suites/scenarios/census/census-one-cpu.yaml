format: 1
summary: With -C, every thread is described, and only that CPU is sampled.
rules: [census.matches-ps, live.complete, samples.busy-thread, samples.chosen-only]
before:
  - process: server
    namespaces: [net]
  - thread: worker-1
    in: server
  - thread: worker-2
    in: server
  - process: bystander
  - pin: server
    cpu: 1
  - pin: bystander
    cpu: 0
record: -C 1 --namespaces
during:
  - process: child
    parent: server
  - map: child
  - exit: child
  - spin: server
    milliseconds: 200
  - spin: bystander
    milliseconds: 100
