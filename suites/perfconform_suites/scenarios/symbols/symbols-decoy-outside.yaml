format: 1
summary: Another binary is at the same path outside, with other names at the same addresses.
rules: [symbols.report, symbols.share, symbols.top]
before:
  - sandbox: app
  - library: app
    functions: [hot_inside, warm_inside]
    outside: [hot_outside, warm_outside]
record: -p app -e cpu-clock:u -F 499 --namespaces
during:
  - spin: app
    milliseconds: 300
show: [report, top]
