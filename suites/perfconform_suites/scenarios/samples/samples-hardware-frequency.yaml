format: 1
summary: At a frequency, the periods of a hardware counter add up to the instructions of a known loop.
rules: [samples.rate, samples.place, samples.call-chain]
before:
  - process: app
  - {pin: app, cpu: 0}
  - {thread: caller, in: app}
record: -p app -e instructions:u -e cycles -F 499 -g
during:
  - {work: app, milliseconds: 800}
  - {work: caller, milliseconds: 800, in: kernel}
