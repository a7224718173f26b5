format: 1
summary: Each sleep of a thread has a switch out, a switch in, and a sample of context-switches.
rules: [events.switches]
before:
  - process: app
  - {thread: sleeper, in: app}
record: -p app -e context-switches -c 1 --switch-events -k monotonic
during:
  - {sleep: sleeper, times: 20, milliseconds: 2}
