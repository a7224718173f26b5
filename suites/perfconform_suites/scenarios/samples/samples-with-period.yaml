format: 1
summary: With -P the kernel samples each software event, and the periods add up to the events.
rules: [samples.count, samples.period]
before:
  - process: app
  - {pin: app, cpu: 0}
record: -p app -e page-faults:u -c 10 -P --sample-identifier
during:
  - {touch: app, pages: 200}
