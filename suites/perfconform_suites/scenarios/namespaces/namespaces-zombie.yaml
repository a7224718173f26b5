format: 1
summary: A zombie keeps its pid and user namespaces, and its other slots are zero.
rules: [namespaces.match-proc, namespaces.seven-slots]
before:
  - process: living
    namespaces: [net, user, pid]
  - process: zombie
    parent: living
  - exit: zombie
record: -a --namespaces
