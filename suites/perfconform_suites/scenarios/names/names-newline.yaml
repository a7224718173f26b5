format: 1
summary: A newline, which /proc/PID/status escapes.
rules: [synth.comm, live.comm]
before:
  - process: leader
  - thread: broken
    in: leader
    name: "two\nlines"
  - thread: ending
    in: leader
    name: "last\n"
record: -a --namespaces
during:
  - rename: leader
    to: "two\nlines"
  - rename: leader
    to: "last\n"
