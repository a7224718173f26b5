format: 1
summary: BPF programs that are there from the start, that are loaded, and that are unloaded.
rules: [bpf.symbols, bpf.events, bpf.features]
before:
  - process: loader
  - {bpf: loader, name: resident, btf: true}
  - {bpf: loader, name: doomed}
record: -a --sample-cpu
without: [--no-bpf-event]
during:
  - {pin: loader, cpu: 0}
  - {bpf: loader, name: newcomer, btf: true}
  - {rename: loader, to: unloader}
  - {bpf-unload: loader, name: doomed}
