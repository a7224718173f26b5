format: 1
summary: At a period of 10, one page fault in ten has a sample.
rules: [samples.count, samples.address]
before:
  - process: app
  - {pin: app, cpu: 0}
record: -p app -e page-faults:u -c 10 -d
during:
  - {touch: app, pages: 1000}
