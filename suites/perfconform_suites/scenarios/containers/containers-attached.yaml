format: 1
summary: With -p, one process of a container by its outer id, and not its neighbour.
rules: [containers.match-top, containers.namespaces, synth.only, maps.match-proc]
before:
  - container: web
  - thread: worker
    in: web
  - enter: neighbour
    in: web
record: -p web --namespaces
during:
  - process: child
    parent: web
