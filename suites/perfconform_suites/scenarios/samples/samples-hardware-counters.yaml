format: 1
summary: Hardware counters' samples stand for the instructions and branches of a known loop.
rules: [samples.rate, samples.call-chain]
before:
  - process: app
  - {pin: app, cpu: 0}
  - {thread: worker, in: app}
record: -p app -e instructions:u -e branches:u -c 10000019 -g --sample-cpu -m 256
during:
  - {work: app, milliseconds: 400}
  - {work: worker, milliseconds: 400, through: [inner, outer]}
