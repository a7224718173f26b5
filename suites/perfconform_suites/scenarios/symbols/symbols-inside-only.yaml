format: 1
summary: A binary that exists only in the task's mount namespace.
rules: [symbols.report, symbols.share, symbols.top]
before:
  - sandbox: app
  - library: app
    functions: [hot_inside, warm_inside]
record: -p app -e cpu-clock:u -F 499 --namespaces
during:
  - spin: app
    milliseconds: 300
show: [report, top]
