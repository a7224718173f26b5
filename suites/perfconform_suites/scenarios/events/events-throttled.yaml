format: 1
summary: A clock far above the kernel's rate limit is throttled, and the file says when.
rules: [events.throttling]
sysctl: {kernel.perf_event_max_sample_rate: 250}
before:
  - process: app
  - {pin: app, cpu: 0}
record: -p app -e cpu-clock -c 200000
during:
  - {work: app, milliseconds: 100}
