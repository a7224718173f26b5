format: 1
summary: Names of 7, 8 and 15 bytes, which end just before and on the padding boundary.
rules: [synth.comm, live.comm]
before:
  - process: leader
  - thread: seven
    in: leader
    name: abcdefg
  - thread: eight
    in: leader
    name: abcdefgh
  - thread: fifteen
    in: leader
    name: abcdefghijklmno
record: -a --namespaces
during:
  - rename: leader
    to: abcdefg
  - rename: leader
    to: abcdefgh
  - rename: leader
    to: abcdefghijklmno
