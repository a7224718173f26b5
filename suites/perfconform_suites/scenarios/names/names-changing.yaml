format: 1
summary: A thread renamed while recording, and renamed back.
rules: [live.complete, live.comm, live.timing]
before:
  - process: leader
  - thread: chameleon
    in: leader
record: -a --namespaces
during:
  - rename: chameleon
    to: green
  - rename: chameleon
    to: chameleon
  - rename: leader
    to: same
    times: 2
