format: 1
summary: Two containers that share namespaces, and docker exec.
rules: [containers.namespaces, containers.match-top]
before:
  - {container: web, name: web server}
  - {thread: worker, in: web}
  - {container: sidecar, net: web, pid: host, uts: host, admin: true}
record: -a --namespaces
during:
  - {enter: shell, in: web}
  - {unshare: sidecar, namespaces: [ipc]}
