format: 1
summary: A precise modifier reaches the attribute.
rules: [header.events, samples.count]
before:
  - process: app
record: -p app -e page-faults:upp -c 1
during:
  - {touch: app, pages: 20}
