format: 1
summary: With three events, the id of every sample and trailer resolves.
rules: [id.resolves, header.events, live.complete, samples.busy-thread]
record: -a -e cpu-clock -e task-clock:u -e page-faults
during:
  - process: child
    namespaces: [uts]
  - map: child
    name: code.so
  - spin: child
    milliseconds: 200
  - exit: child
