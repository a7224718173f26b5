format: 1
summary: With --force, a perf map is used whoever owns it.
rules: [symbols.report, symbols.share, symbols.top]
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
force: true
