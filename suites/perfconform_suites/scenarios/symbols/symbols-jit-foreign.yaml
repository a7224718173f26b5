format: 1
summary: A perf map that belongs to another user is ignored, with a warning.
rules: [symbols.foreign-map]
before:
  - sandbox: app
  - jit: app
    functions: [hot_jitted, warm_jitted]
    foreign: true
record: -p app -e cpu-clock:u -F 499 --namespaces
during:
  - spin: app
    milliseconds: 300
show: [report, top]
