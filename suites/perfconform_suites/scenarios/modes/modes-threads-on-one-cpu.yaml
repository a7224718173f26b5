format: 1
summary: With --threads under -C, the recording goes on, and has all that the chosen CPU saw.
rules: [samples.count, live.complete]
before:
  - process: app
  - {pin: app, cpu: 1}
  - routines: app
record: -C 1 --threads -e page-faults:u -c 1 -m 256
during:
  - control: enable
  - {rename: app, to: renamed}
  - {touch: app, pages: 40}
