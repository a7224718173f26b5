format: 1
summary: Nested pid namespaces. The slot is the task's own, not that of its future children.
rules: [namespaces.match-proc, namespaces.seven-slots]
before:
  - process: outer
    namespaces: [pid]
  - process: middle
    parent: outer
    namespaces: [pid]
  - process: inner
    parent: middle
    namespaces: [pid]
  - process: expecting
    parent: inner
  - unshare: expecting
    namespaces: [pid]
record: -a --namespaces
during:
  - process: innermost
    parent: expecting
