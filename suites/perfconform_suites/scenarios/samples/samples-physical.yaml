format: 1
summary: A page has no physical address before its fault is handled, and the real one after.
rules: [samples.address]
before:
  - process: app
record: -p app -e page-faults:u -e minor-faults:u -c 1 -d --phys-data
during:
  - {touch: app, pages: 40}
