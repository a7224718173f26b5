format: 1
summary: A /tmp/perf-PID.map in the task's own /tmp, named by the pid that it sees.
rules: [symbols.report, symbols.share, symbols.top]
before:
  - sandbox: app
  - jit: app
    functions: [hot_jitted, warm_jitted]
record: -p app -e cpu-clock:u -F 499 --namespaces
during:
  - spin: app
    milliseconds: 300
show: [report, top]
