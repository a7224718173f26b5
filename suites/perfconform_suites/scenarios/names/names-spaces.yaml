format: 1
summary: Leading, inner and trailing white space.
rules: [synth.comm, live.comm]
before:
  - process: leader
  - thread: leading
    in: leader
    name: "  leading"
  - thread: inner
    in: leader
    name: "in ner\ttab"
  - thread: trailing
    in: leader
    name: "trailing  "
record: -a --namespaces
during:
  - rename: leader
    to: "  leading"
  - rename: leader
    to: "in ner\ttab"
  - rename: leader
    to: "trailing  "
