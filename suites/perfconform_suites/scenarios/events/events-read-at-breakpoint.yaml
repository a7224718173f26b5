format: 1
summary: A group's counts start at zero, and grow only by their own events.
rules: [samples.counters]
before:
  - process: app
  - {pin: app, cpu: 0}
  - routines: app
record: -p app -e {mem:VARIABLE:w:u,mem:INSTRUCTION:x:u}:S -c 1
during:
  - {call: app, times: 7}
  - {write: app, times: 40}
