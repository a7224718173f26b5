format: 1
summary: Each of pid, net, ipc and uts is shared with another container.
rules: [containers.namespaces, containers.match-top, census.matches-ps, namespaces.match-proc]
before:
  - container: pod
  - container: pod-pid
    pid: pod
  - thread: worker
    in: pod-pid
  - container: pod-net
    net: pod
  - container: pod-ipc
    ipc: pod
  # Docker has no setting for this one, so the container joins by itself, as a pod's would.
  - container: pod-uts
    pid: host
    admin: true
  - setns: pod-uts
    namespace: uts
    of: pod
record: -a --namespaces
