format: 1
summary: At a frequency, the period of each sample is the number of page faults that it stands for.
rules: [samples.adjusted-period]
before:
  - process: app
  - {pin: app, cpu: 0}
record: -p app -e page-faults:u -F 1000 -d
during:
  - {touch: app, pages: 6000}
