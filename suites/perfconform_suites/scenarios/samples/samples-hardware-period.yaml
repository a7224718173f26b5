format: 1
summary: At a period, a hardware counter's samples stand for the instructions of a forked child.
rules: [samples.rate, samples.place]
before:
  - process: app
  - {pin: app, cpu: 0}
record: -p app -e instructions:u -c 10000019
during:
  - {process: child, parent: app}
  - {work: child, milliseconds: 900}
