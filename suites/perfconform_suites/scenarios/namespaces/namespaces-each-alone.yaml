format: 1
summary: Seven processes, each in one new namespace, so that no two slots can be swapped.
rules: [namespaces.match-proc, namespaces.seven-slots]
before:
  - process: own-net
    namespaces: [net]
  - process: own-uts
    namespaces: [uts]
  - process: own-ipc
    namespaces: [ipc]
  - process: own-pid
    namespaces: [pid]
  - process: own-user
    namespaces: [user]
  - process: own-mnt
    namespaces: [mnt]
  - process: own-cgroup
    namespaces: [cgroup]
record: -a --namespaces
