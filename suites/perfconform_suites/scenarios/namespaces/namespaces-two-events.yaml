format: 1
summary: With two events, each record of a task is still written once.
rules: [live.complete, live.only, header.events]
record: -a --namespaces -e cpu-clock -e page-faults
during:
  - process: child
    namespaces: [net]
  - unshare: child
    namespaces: [uts]
  - map: child
  - exit: child
