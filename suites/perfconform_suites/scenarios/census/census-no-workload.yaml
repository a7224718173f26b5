format: 1
summary: Every thread that ps lists, with no workload.
rules: [census.matches-ps, synth.once, synth.fork, synth.comm, namespaces.match-proc]
before:
  - process: server
    namespaces: [net, uts]
  - thread: worker-1
    in: server
  - thread: worker-2
    in: server
  - process: sandbox
    namespaces: [ipc, pid, user, mnt, cgroup]
record: -a --namespaces
workload: false
