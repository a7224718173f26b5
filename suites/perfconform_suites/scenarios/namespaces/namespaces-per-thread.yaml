format: 1
summary: Threads whose namespaces differ from their leader's, and from each other's.
rules: [namespaces.match-proc, namespaces.seven-slots]
before:
  - process: leader
  - thread: networker
    in: leader
  - unshare: networker
    namespaces: [net, uts]
  - thread: mounter
    in: leader
  - unshare: mounter
    namespaces: [mnt, ipc, cgroup]
record: -a --namespaces
