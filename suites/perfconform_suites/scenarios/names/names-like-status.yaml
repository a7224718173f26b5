format: 1
summary: Names that look like a line of /proc/PID/status.
rules: [synth.comm, live.comm]
before:
  - process: leader
  - thread: tgid
    in: leader
    name: "Tgid: 1"
  - thread: ppid
    in: leader
    name: "PPid: 1"
record: -a --namespaces
during:
  - rename: leader
    to: "Tgid: 1"
  - rename: leader
    to: "PPid: 1"
