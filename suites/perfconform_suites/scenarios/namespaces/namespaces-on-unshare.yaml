format: 1
summary: One process unshares each namespace in turn.
rules: [live.namespaces, live.complete]
before:
  - process: mover
record: -a --namespaces
during:
  - unshare: mover
    namespaces: [net]
  - unshare: mover
    namespaces: [uts]
  - unshare: mover
    namespaces: [ipc]
  - unshare: mover
    namespaces: [mnt]
  - unshare: mover
    namespaces: [cgroup]
  - unshare: mover
    namespaces: [pid]
  - unshare: mover
    namespaces: [user]
