format: 1
summary: With :u and :k, each event has the page faults of its own mode.
rules: [samples.count, samples.place, events.names]
before:
  - process: app
record: -p app -e page-faults:k -e page-faults:u -c 1 -d
during:
  - {touch: app, pages: 50}
  - {touch: app, pages: 60, in: kernel}
