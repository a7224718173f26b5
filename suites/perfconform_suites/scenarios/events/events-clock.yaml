format: 1
summary: With -k, times are those that the thread read from that clock, and the file ties it to the wall clock.
rules: [samples.time, events.clock, events.wall-clock]
before:
  - process: app
record: -p app -e page-faults:u -c 1 -d -k monotonic_raw
during:
  - {touch: app, pages: 50}
  - {touch: app, pages: 1}
  - {touch: app, pages: 2}
