# No two fields of a record are equal here, and none fits a narrower type than its own.

records-wide-values:
  about: Values that need all of their field, in a large machine that has been up for long.
  attr:
    sample_type: [IP, TID, TIME, ID, STREAM_ID, CPU, PERIOD]
    sample_period: 0x10003d090
    read_format: [TOTAL_TIME_ENABLED, TOTAL_TIME_RUNNING, ID]
  events:
    - {name: cpu-clock, ids: [0x100000047, 0x100000048]}
  features:
    nrcpus: {cpus_available: 512, cpus_online: 384}
  records:
    - COMM: {pid: 4194300, tid: 4194301, comm: worker, time: 5000001000,
             sample_id: &other {pid: 4194200, tid: 4194201, stream_id: 0x200000049, cpu: 300}}
    - MMAP: {pid: 4194300, tid: 4194301, addr: 0x7e0000001000, len: 0x200002000, pgoff: 0x300003000,
             filename: /opt/demo/large.db, time: 5000002000, sample_id: *other}
    - MMAP2: {pid: 4194300, tid: 4194301, addr: 0x7f0000001000, len: 0x400004000, pgoff: 0x500005000,
              maj: 259, min: 0x12345, ino: 0x6000e0301, ino_generation: 0x700000038, prot: 5,
              flags: 0x40001, filename: /opt/demo/larger.db, time: 5000003000, sample_id: *other}
    - FORK: {pid: 4194302, ppid: 4194300, tid: 4194303, ptid: 4194301, time: 5000004000,
             sample_id: *other}
    - NAMESPACES:
        pid: 4194302
        tid: 4194303
        time: 5000005000
        sample_id: *other
        namespaces: [{dev: 0x100000004, inode: 0x1f0000101}, {dev: 0x100000004, inode: 0x1f0000102},
                     {dev: 0x100000004, inode: 0x1f0000103}, {dev: 0x100000004, inode: 0x1f0000104},
                     {dev: 0x100000004, inode: 0x1f0000105}, {dev: 0x100000004, inode: 0x1f0000106},
                     {dev: 0x100000004, inode: 0x1f0000107}]
    - LOST: {id: 0x100000048, lost: 0x200000013, time: 5000006000, sample_id: *other}
    - THROTTLE: {time: 5000007000, id: 0x100000048, stream_id: 0x3000000ab, sample_id: *other}
    - UNTHROTTLE: {time: 5000008000, id: 0x100000048, stream_id: 0x3000000ab, sample_id: *other}
    - READ:
        pid: 4194302
        tid: 4194303
        time: 5000009000
        sample_id: *other
        read: &counts
          time_enabled: 0x500895441
          time_running: 0x4007a1202
          values: [{value: 0x6000aae63, id: 0x100000047}]
    - AUX: {aux_offset: 0x200004000, aux_size: 0x100000180, flags: 4, time: 5000010000,
            sample_id: *other}
    - LOST_SAMPLES: {lost: 0x300000017, time: 5000011000, sample_id: *other}
    - KSYMBOL: {addr: 0xffffffffc0001000, len: 0x10138, ksym_type: 2, flags: 1, name: trampoline,
                time: 5000012000, sample_id: *other}
    - BPF_EVENT: {type: 2, flags: 1, id: 0x1002a, tag: "a1b2c3d4e5f60718", time: 5000013000,
                  sample_id: *other}
    - CGROUP: {id: 0x100000dbd, path: /demo, time: 5000014000, sample_id: *other}
    - SAMPLE: &sample
        ip: 0x7f00000078a0
        pid: 4194300
        tid: 4194301
        time: 5000250000
        stream_id: 0x200000049
        cpu: 300
        period: 0x10003d091
        read: *counts
        branches: [{from: 0x7f0000001100, to: 0x7f0000001200, predicted: 1, cycles: 517}]
        abi_user: 1
        regs_user: [0xffd20040]
        weight: 0x100012345
        abi_intr: 2
        regs_intr: [0xa1a2a3a4a5a6a7a8]
        cgroup: 0x100000dbd
    - EXIT: {pid: 4194302, ppid: 4194300, tid: 4194303, ptid: 4194301, time: 5000900000,
             sample_id: *other}
    - FINISHED_ROUND:

samples-wide-values:
  about: A sample whose values need all of their fields.
  like: records-wide-values
  attr:
    sample_type: [IP, TID, TIME, ID, STREAM_ID, CPU, PERIOD, BRANCH_STACK, REGS_USER, WEIGHT,
                  REGS_INTR, CGROUP]
    branch_sample_type: [USER, ANY]
    sample_regs_user: 0x40
    sample_regs_intr: 0x1
  records:
    - SAMPLE: *sample
    - FINISHED_ROUND:

samples-read-wide-values:
  about: A read value, its id and its times, none of which fits 32 bits.
  like: samples-wide-values
  attr: {sample_type: [IP, TID, TIME, ID, READ]}
