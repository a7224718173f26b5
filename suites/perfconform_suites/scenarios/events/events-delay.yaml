format: 1
summary: With -D, events before the delay is over have no samples, and later ones do.
rules: [samples.count]
before:
  - process: app
  - routines: app
record: -p app -e page-faults:u -c 1 -d -D 1000
during:
  - {touch: app, pages: 30}
  - {sleep: app, milliseconds: 3050}
  - {touch: app, pages: 40}
