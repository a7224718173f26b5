format: 1
summary: unshare(CLONE_FS) changes no namespace, and the kernel writes a record all the same.
rules: [live.namespaces, live.complete]
before:
  - process: leader
  - thread: loner
    in: leader
record: -a --namespaces
during:
  - unshare: loner
    namespaces: [fs]
