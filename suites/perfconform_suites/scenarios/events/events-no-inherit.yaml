format: 1
summary: With -i, a child and a thread that are born while recording have no samples.
rules: [samples.count, samples.chosen-only]
before:
  - process: app
  - routines: app
record: -p app -e page-faults:u -c 1 -d -i
during:
  - {process: child, parent: app}
  - {thread: newborn, in: app}
  - {touch: child, pages: 20}
  - {touch: newborn, pages: 30}
  - {touch: app, pages: 40}
