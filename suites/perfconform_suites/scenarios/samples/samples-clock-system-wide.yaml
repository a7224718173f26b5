format: 1
summary: System-wide, a clock's samples stand for the CPU time of a thread, and go on while it sleeps.
rules: [samples.rate, samples.place, samples.idle]
before:
  - process: app
  - {pin: app, cpu: 0}
# The CPU's timer meets a thread that shares it only by chance, so hundreds of samples are needed.
record: -a -e cpu-clock -F 499 --sample-cpu
during:
  - {work: app, milliseconds: 600}
  - {sleep: app, times: 150, milliseconds: 3}
