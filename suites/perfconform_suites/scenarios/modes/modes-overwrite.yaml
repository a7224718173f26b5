format: 1
summary: A flight recorder keeps a ring buffer's worth of the newest samples.
rules: [modes.newest-kept, samples.address]
before:
  - process: app
  - {pin: app, cpu: 0}
  - routines: app
record: -p app --overwrite -e page-faults:u -c 1 -d -m 8
during:
  - {touch: app, pages: 2000}
