# Every feature, and every way to spell one: true, a line, a list.
format: 1
name: profiled
version: "2.0"
command: ./recorder record {options} --output={output} {workload}
features:
  system-wide: --all-cpus
  pid: --pid {value}
  tid: [--tid, "{value}"]
  cpu: --cpu={value}
  event: --event {value}
  frequency: --freq {value}
  period: [--count, "{value}"]
  mmap-pages: --mmap-pages={value}
  call-graph: --call-graph fp
  data: --data
  timestamp: []
  compression: true
  no-buildid: --no-buildid
  no-buildid-cache: true
  namespaces: true
  sample-cpu: yes
  buildid-mmap: true
  no-bpf-event: true
  proc-map-timeout: true
  synth: --synth {value}
  num-thread-synthesize: true
  guestmount: true
  control: --control={value}
  workload: --
  pipe: true
  perfconfig: true
  report: ./recorder report --stdio --input={input} --sort comm,dso,sym
  top: true
  force: --force
