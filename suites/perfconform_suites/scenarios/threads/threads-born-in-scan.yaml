format: 1
summary: A process is born after the scan has listed /proc.
rules: [scan.newborn-known]
before:
  - process: leader
  - thread: gate
    in: leader
record: -a --namespaces
mid-scan:
  hold: [gate]
  steps:
    - process: newborn
