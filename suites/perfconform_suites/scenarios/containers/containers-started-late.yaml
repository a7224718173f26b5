format: 1
summary: Containers start while recording, so only the kernel's records describe them.
rules: [containers.match-top, containers.namespaces, live.namespaces, live.maps]
record: -a --namespaces
during:
  - container: web
  - thread: worker
    in: web
  - container: sidecar
    net: web
    pid: web
