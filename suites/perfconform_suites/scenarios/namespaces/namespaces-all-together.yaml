format: 1
summary: A process in seven new namespaces at once.
rules: [namespaces.match-proc, namespaces.seven-slots]
before:
  - process: hermit
    namespaces: [net, uts, ipc, pid, user, mnt, cgroup]
record: -a --namespaces
