format: 1
summary: Parentheses, which enclose the name in /proc/PID/stat.
rules: [synth.comm, live.comm]
before:
  - process: leader
  - thread: closing
    in: leader
    name: "a) Z 1 (b"
  - thread: nested
    in: leader
    name: "((x))"
record: -a --namespaces
during:
  - rename: leader
    to: "a) Z 1 (b"
  - rename: leader
    to: "((x))"
