format: 1
summary: 20,000 threads, or 500 in a VM.
rules: [census.matches-ps, namespaces.match-proc, maps.complete]
before:
  - crowd: crowd
    processes: 200
    processes-in-vm: 5
    threads: 100
record: -a --namespaces
