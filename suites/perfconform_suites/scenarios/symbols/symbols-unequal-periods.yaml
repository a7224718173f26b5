format: 1
summary: Two functions have about as many samples, but those of one stand for far more events.
rules: [symbols.report, symbols.share]
before:
  - process: app
  - library: app
    functions: [often_faulting, seldom_faulting]
  # The interpreter's own first faults come in a burst, after which the kernel's period could
  # outlast the step.
  - page-in: app
    milliseconds: 1
record: -p app -e page-faults:u -F 499
during:
  - page-in: app
    milliseconds: 200
show: [report]
