format: 1
summary: At a period, a clock's samples stand for the CPU time that a forked child used.
rules: [samples.rate, samples.place]
before:
  - process: app
  - {pin: app, cpu: 0}
record: -p app -e task-clock:u -c 20000000
during:
  - {process: child, parent: app}
  - {work: child, milliseconds: 900}
