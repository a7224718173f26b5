format: 1
summary: A thread dies after the scan has listed it, and its siblings keep their records.
rules: [scan.siblings-survive, maps.complete]
before:
  - process: leader
  - thread: first
    in: leader
  - thread: victim
    in: leader
  - thread: last
    in: leader
  - process: next-door
record: -a --namespaces
mid-scan:
  hold: [first, last]
  steps:
    - exit: victim
