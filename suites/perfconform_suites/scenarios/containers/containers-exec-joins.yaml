format: 1
summary: docker exec joins a container, once before the recording and twice during it.
rules: [containers.match-top, containers.namespaces, live.comm, live.exit]
before:
  - container: web
  - enter: early
    in: web
record: -a --namespaces
during:
  - enter: visitor
    in: web
  - process: child
    parent: visitor
  - enter: brief
    in: web
  - exit: brief
