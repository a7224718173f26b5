format: 1
summary: Two recorders at once, with different trailers, each get records of their own size.
rules: [namespaces.seven-slots, live.complete, live.namespaces, live.sample-id]
record:
  - -a --namespaces
  - -p stage --namespaces
during:
  - process: child
    namespaces: [net]
  - unshare: child
    namespaces: [uts]
  - map: child
  - exit: child
