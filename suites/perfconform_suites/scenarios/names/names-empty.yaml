format: 1
summary: A thread with an empty name.
rules: [synth.comm, live.comm]
before:
  - process: leader
  - thread: nameless
    in: leader
    name: ""
record: -a --namespaces
during:
  - rename: leader
    to: ""
