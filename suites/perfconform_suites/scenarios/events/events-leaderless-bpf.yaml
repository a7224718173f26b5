format: 1
summary: A BPF program is described, though the process that is attached to has lost its leader.
rules: [bpf.symbols, bpf.events, bpf.features]
before:
  - process: leader
  - {thread: survivor, in: leader}
  - exit: leader
  - {bpf: survivor, name: resident}
record: -p survivor --synth task
without: [--no-bpf-event]
