format: 1
summary: One process joins each of another's namespaces in turn.
rules: [live.namespaces, live.complete]
before:
  - process: host
    namespaces: [net, uts, ipc, pid, user, mnt, cgroup]
  - process: guest
record: -a --namespaces
during:
  - setns: guest
    namespace: net
    of: host
  - setns: guest
    namespace: uts
    of: host
  - setns: guest
    namespace: ipc
    of: host
  - setns: guest
    namespace: cgroup
    of: host
  - setns: guest
    namespace: pid
    of: host
  - setns: guest
    namespace: mnt
    of: host
  - setns: guest
    namespace: user
    of: host
