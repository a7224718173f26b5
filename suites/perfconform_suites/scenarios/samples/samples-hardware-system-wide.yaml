format: 1
summary: System-wide, a hardware counter's samples of a thread stand for its instructions.
rules: [samples.rate, samples.place]
before:
  - process: app
  - {pin: app, cpu: 0}
record: -a -e instructions:u -c 4000037
during:
  - {work: app, milliseconds: 600}
