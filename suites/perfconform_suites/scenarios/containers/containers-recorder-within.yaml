format: 1
summary: The recorder runs in a container, and writes the ids that the container sees.
rules: [containers.match-top, containers.namespaces, census.matches-ps, live.fork]
in-container: true
before:
  - process: server
  - thread: worker
    in: server
record: -a --namespaces
during:
  - process: child
    parent: server
