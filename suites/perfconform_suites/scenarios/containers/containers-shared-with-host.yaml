format: 1
summary: Each of pid, net, ipc and uts is the host's in one container, and all are in the last.
rules: [containers.namespaces, containers.match-top, census.matches-ps, namespaces.match-proc]
before:
  - container: host-pid
    pid: host
  - thread: worker
    in: host-pid
  - container: host-net
    net: host
  - container: host-ipc
    ipc: host
  - container: host-uts
    uts: host
  - container: host-all
    pid: host
    net: host
    ipc: host
    uts: host
    cgroup: host
record: -a --namespaces
