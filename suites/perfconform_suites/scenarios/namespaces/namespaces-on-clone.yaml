format: 1
summary: A clone with each namespace flag.
rules: [live.namespaces, live.complete, live.fork]
record: -a --namespaces
during:
  - process: new-net
    namespaces: [net]
  - process: new-uts
    namespaces: [uts]
  - process: new-ipc
    namespaces: [ipc]
  - process: new-pid
    namespaces: [pid]
  - process: new-user
    namespaces: [user]
  - process: new-mnt
    namespaces: [mnt]
  - process: new-cgroup
    namespaces: [cgroup]
