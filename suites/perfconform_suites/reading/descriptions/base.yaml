# What every description starts from: one process with two threads, sampled on two CPUs.
base:
  mode: file
  byte_order: little
  word_size: 64
  attr:
    type: 1
    size: 112
    config: 0
    sample_period: 250000
    sample_type: [IP, TID, TIME, ID, CPU, PERIOD, CALLCHAIN]
    flags: [disabled, inherit, mmap, comm, task, sample_id_all, mmap2, comm_exec, namespaces]
  events:
    - {name: cpu-clock, ids: [71, 72]}
  features:
    hostname: fixture
    osrelease: 6.1.0
    version: 6.1.0
    arch: x86_64
    nrcpus: {cpus_available: 4, cpus_online: 2}
    cpudesc: Example CPU @ 2.00GHz
    cpuid: GenuineIntel,6,85,4
    total_mem: 16318412
    cmdline: [perf, record, -g, --, /opt/demo/server, two words]
    event_desc: true
    cpu_topology: true
    numa_topology: true
    pmu_mappings: [{type: 1, name: software}, {type: 2, name: tracepoint}]
  records:
    - COMM: {misc: 0x2000, pid: 4100, tid: 4100, comm: server, time: 5000001000}
    - NAMESPACES:
        pid: 4100
        tid: 4100
        time: 5000002000
        namespaces:
          - {dev: 4, inode: 0xf0000098}
          - {dev: 4, inode: 0xeffffffe}
          - {dev: 4, inode: 0xefffffff}
          - {dev: 4, inode: 0xeffffffc}
          - {dev: 4, inode: 0xeffffffd}
          - {dev: 4, inode: 0xf0000001}
          - {dev: 4, inode: 0xeffffffb}
    - MMAP2: {pid: 4100, tid: 4100, addr: 0x401000, len: 0x23000, pgoff: 0x1000, maj: 254, min: 3,
              ino: 918273, ino_generation: 56, prot: 5, flags: 2, filename: /opt/demo/server,
              time: 5000003000}
    - FORK: {pid: 4100, ppid: 4100, tid: 4101, ptid: 4100, time: 5000004000}
    - COMM: {pid: 4100, tid: 4101, comm: worker, time: 5000005000}
    - SAMPLE: {ip: 0x401234, pid: 4100, tid: 4100, time: 5000250000, cpu: 0, period: 250001,
               callchain: [0xfffffffffffffe00, 0x401234, 0x402345]}
    - SAMPLE: {ip: 0x403456, pid: 4100, tid: 4101, time: 5000500000, id: 72, cpu: 1, period: 250002,
               callchain: [0xfffffffffffffe00, 0x403456, 0x404567, 0x405678]}
    - FINISHED_ROUND:
    - SAMPLE: {ip: 0x406789, pid: 4100, tid: 4101, time: 5000750000, id: 72, cpu: 1, period: 250003,
               callchain: [0xfffffffffffffe00, 0x406789]}
    - EXIT: {pid: 4100, ppid: 4000, tid: 4101, ptid: 4000, time: 5000900000, cpu: 1,
             sample_id: {id: 72}}
    - FINISHED_ROUND:
