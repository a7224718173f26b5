format: 1
summary: Each of several events has its own samples, rate, ids and name.
rules: [samples.count, samples.rate, events.names, events.only, header.events]
before:
  - process: app
  - {pin: app, cpu: 0}
record: -p app -e page-faults/period=1,name=first-touches/u -e minor-faults/period=7/u -e task-clock/period=20000000/ -c 5 -d
during:
  - {touch: app, pages: 140}
  - {work: app, milliseconds: 400}
