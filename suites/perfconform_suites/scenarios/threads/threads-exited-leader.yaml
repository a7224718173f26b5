format: 1
summary: The leader has exited and its threads live on, so its own maps file is empty.
rules: [synth.complete, maps.complete]
before:
  - process: leader
  - thread: survivor
    in: leader
  - exit: leader
record: -a --namespaces
