format: 1
summary: A thread of a process that is attached to dies during the scan, and the recording goes on.
rules: [recorder.finishes]
before:
  - process: leader
  - {thread: victim, in: leader}
record: -p leader
mid-scan:
  hold: [leader]
  steps:
    - exit: victim
