format: 1
summary: With --synth=no, what existed is left out, and what happens is still recorded.
rules: [live.complete]
before:
  - process: app
record: -p app --synth=no
during:
  - {process: child, parent: app}
  - {map: child, name: code.so}
  - exit: child
