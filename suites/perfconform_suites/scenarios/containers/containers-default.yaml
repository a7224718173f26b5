format: 1
summary: A container with namespaces of its own, threads and a child.
rules: [containers.match-top, containers.namespaces, census.matches-ps, namespaces.match-proc]
before:
  - container: web
  - thread: worker-1
    in: web
  - thread: worker-2
    in: web
  - process: helper
    parent: web
record: -a --namespaces
during:
  - thread: worker-3
    in: web
  - exit: worker-1
  - spin: worker-2
    milliseconds: 150
