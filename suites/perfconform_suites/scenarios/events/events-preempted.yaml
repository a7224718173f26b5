format: 1
summary: A thread that loses its CPU is marked as preempted, and has samples only while it runs.
rules: [events.preemptions, samples.while-running, events.switches]
before:
  - process: app
  - {pin: app, cpu: 0}
record: -p app -e context-switches -c 1 --switch-events
during:
  - {work: app, milliseconds: 100, rival: true}
  - {sleep: app, times: 10, milliseconds: 10}
