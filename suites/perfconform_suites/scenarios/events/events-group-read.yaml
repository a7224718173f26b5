format: 1
summary: Under :S only the leader samples, and each sample holds every member's count.
rules: [samples.counters, events.groups, samples.count]
before:
  - process: app
  - {pin: app, cpu: 0}
  - routines: app
record: -p app -e {page-faults:u,minor-faults:u,task-clock}:S -c 1 -d --running-time
during:
  - {touch: app, pages: 100}
  # Whether such a group follows children depends on the kernel.
  - {process: child, parent: app}
  - exit: child
