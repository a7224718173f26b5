format: 1
summary: An exec takes the first 15 bytes of the file's name, and its COMM has the exec flag.
rules: [synth.comm, live.comm]
before:
  - process: early
  - exec: early
    name: a-long-name-for-a-program
  - process: late
record: -a --namespaces
during:
  - exec: late
    name: another long name
