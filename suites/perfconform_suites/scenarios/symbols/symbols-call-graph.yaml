format: 1
summary: One of two functions is called through a recursive one, which takes no time itself.
rules: [symbols.children, symbols.report, symbols.share, symbols.owner]
before:
  - process: app
  - library: app
    functions: [hot_callee, warm_alone]
    caller: recursive_caller
record: -p app -e cpu-clock:u -F 499 -g
during:
  - spin: app
    milliseconds: 300
show: [report]
