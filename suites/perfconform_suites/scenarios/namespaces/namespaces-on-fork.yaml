format: 1
summary: A child is announced with its parent's namespaces, whichever thread forked it.
rules: [live.namespaces, live.complete, live.fork]
before:
  - process: parent
    namespaces: [net]
  - thread: forker
    in: parent
  - unshare: forker
    namespaces: [uts]
record: -a --namespaces
during:
  - process: first
    parent: parent
  - process: second
    parent: forker
