format: 1
summary: With --threads under -C, the chosen CPU's samples and records are all there.
rules: [samples.count, live.complete]
before:
  - process: app
  - {pin: app, cpu: 1}
  - routines: app
record: -C 1 --threads -e page-faults:u -c 1 -m 256
during:
  - {rename: app, to: renamed}
  - {touch: app, pages: 40}
