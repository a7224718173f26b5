format: 1
summary: A new thread is announced like a new process.
rules: [live.namespaces, live.complete, live.fork]
before:
  - process: leader
    namespaces: [ipc]
record: -a --namespaces
during:
  - thread: first
    in: leader
  - thread: second
    in: first
