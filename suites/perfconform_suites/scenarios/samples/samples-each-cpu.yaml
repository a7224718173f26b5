format: 1
summary: System-wide, a thread's samples name each CPU in turn, as it moves.
rules: [samples.count, samples.place, samples.time]
before:
  - process: app
  - {thread: mover, in: app}
record: -a -e page-faults:u -c 1 -d -m 2048
during:
  - {pin: mover, cpu: 1}
  - {touch: mover, pages: 80}
  - {pin: mover, cpu: 0}
  - {touch: mover, pages: 60}
