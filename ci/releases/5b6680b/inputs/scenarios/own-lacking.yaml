format: 1
summary: The machine has no such CPU, so this is a skip.
before:
  - process: subject
  - {pin: subject, cpu: 8000}
record: -p subject
