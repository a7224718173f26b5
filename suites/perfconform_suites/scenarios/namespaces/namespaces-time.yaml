format: 1
summary: A time namespace has no slot, at rest or when it is made.
rules: [namespaces.seven-slots, namespaces.match-proc, live.namespaces]
before:
  - process: traveller
    namespaces: [time]
record: -a --namespaces
during:
  - unshare: traveller
    namespaces: [time]
  - process: descendant
    parent: traveller
