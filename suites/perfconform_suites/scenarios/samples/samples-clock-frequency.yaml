format: 1
summary: At a frequency, a clock's samples stand for the CPU time used, in user space and in the kernel.
rules: [samples.rate, samples.period, samples.call-chain]
before:
  - process: app
  - {pin: app, cpu: 0}
  - {thread: caller, in: app}
record: -p app -e cpu-clock -F 50 -g
during:
  - {work: app, milliseconds: 800}
  - {work: caller, milliseconds: 800, in: kernel}
