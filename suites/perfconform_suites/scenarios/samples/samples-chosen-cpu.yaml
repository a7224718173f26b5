format: 1
summary: Under -C, events on another CPU have no sample.
rules: [samples.count, samples.chosen-only]
before:
  - process: app
  - routines: app
record: -C 1 -e mem:VARIABLE:w:u -c 1
during:
  - {pin: app, cpu: 0}
  - {write: app, times: 30}
  - {pin: app, cpu: 1}
  - {write: app, times: 50}
