format: 1
summary: The workload's events are sampled, and so are its child's, before and after an exec.
rules: [samples.count, samples.place]
record: -e page-faults:u -c 1 -d -m 256
during:
  - {touch: workload, pages: 60}
  - {process: child, parent: workload}
  - {touch: child, pages: 40}
  - {exec: child, name: reborn, takes-steps: true}
  - {touch: child, pages: 50}
  - exit: child
