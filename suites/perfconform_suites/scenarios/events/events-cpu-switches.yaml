format: 1
summary: System-wide, each switch record also names the thread on the other side.
rules: [events.switches]
before:
  - process: app
  - {pin: app, cpu: 0}
  - {thread: sleeper, in: app}
record: -a -e dummy --switch-events -k monotonic -m 2048
during:
  - {sleep: sleeper, times: 20, milliseconds: 2}
