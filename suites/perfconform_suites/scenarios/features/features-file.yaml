format: 1
summary: >-
  A file's features against the machine and the run, and its table of build ids against binaries
  that only their own mount namespace has.
rules:
  - features.command
  - features.cpu
  - features.topology
  - features.pmus
  - features.sample-time
  - build-ids.true
  - build-ids.complete
before:
  - process: app
    namespaces: [mnt]
  - thread: worker
    in: app
  - library: app
    functions: [hot_inside]
    outside: [hot_outside]
  - process: other
    namespaces: [mnt]
record: -p app,other -e cpu-clock -e dummy -F 499 --sample-cpu --namespaces
without: [-B]
during:
  - library: other
    functions: [hot_late]
    id-size: 8
  - library: worker
    functions: [hot_worker]
    id-size: 16
  - spin: app
    milliseconds: 100
  - spin: other
    milliseconds: 100
  - spin: worker
    milliseconds: 100
