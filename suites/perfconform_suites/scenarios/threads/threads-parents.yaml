format: 1
summary: The parent fields of leaders and of threads, synthesized and from the kernel.
rules: [synth.fork, live.fork, live.exit]
before:
  - process: elder
  - thread: helper
    in: elder
  - thread: second-helper
    in: helper
  - process: nephew
    parent: helper
record: -a --namespaces
during:
  - thread: temp
    in: helper
  - process: niece
    parent: temp
  - exit: niece
  - exit: temp
  - exit: second-helper
