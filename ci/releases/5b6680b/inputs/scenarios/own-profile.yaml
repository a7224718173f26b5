format: 1
summary: The flags of this scenario reach the recorder as its profile spells them.
before:
  - process: subject
record: -p subject -e cpu-clock:u -c 10000000 -g -d -T -m 64 --sample-cpu --namespaces --synth all
workload: true
during:
  - {spin: subject, milliseconds: 100}
