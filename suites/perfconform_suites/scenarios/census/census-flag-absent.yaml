format: 1
summary: Without --namespaces, neither the recorder nor the kernel writes any.
rules: [census.matches-ps, namespaces.on-request]
before:
  - process: server
    namespaces: [net, uts]
  - thread: worker-1
    in: server
  - thread: worker-2
    in: server
  - process: sandbox
    namespaces: [ipc, pid, user, mnt, cgroup]
record: -a
during:
  - process: latecomer
    namespaces: [uts]
