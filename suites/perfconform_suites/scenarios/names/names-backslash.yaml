format: 1
summary: A backslash, which /proc/PID/status doubles.
rules: [synth.comm, live.comm]
before:
  - process: leader
  - thread: slanted
    in: leader
    name: 'back\slash'
  - thread: mimic
    in: leader
    name: 'not\nline'
record: -a --namespaces
during:
  - rename: leader
    to: 'back\slash'
  - rename: leader
    to: 'not\nline'
