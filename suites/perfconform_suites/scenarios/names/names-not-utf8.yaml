format: 1
summary: Bytes that are not UTF-8, a character cut in two, and a terminal escape.
rules: [synth.comm, live.comm]
before:
  - process: leader
  - thread: latin
    in: leader
    name: {hex: 63 61 66 e9 ff}
  - thread: cut
    in: leader
    name: {hex: e2 82}
  - thread: escape
    in: leader
    name: "\e[31m<b>red"
record: -a --namespaces
during:
  - rename: leader
    to: {hex: 63 61 66 e9 ff}
  - rename: leader
    to: {hex: e2 82}
  - rename: leader
    to: "\e[31m<b>red"
