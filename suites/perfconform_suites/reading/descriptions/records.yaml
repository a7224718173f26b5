records-basic:
  about: A process and its thread from birth to exit, with samples. Most fixtures vary this one.

records-none:
  about: A pipe that describes its event and then ends. Nothing happened, and nothing is wrong.
  mode: pipe
  records: []

records-without-trailer:
  about: Without sample_id_all, no record has a sample-id trailer.
  attr: {flags: [disabled, inherit, mmap, comm, task, mmap2, comm_exec, namespaces]}

# The kernel leaves misc 0 in most of these. Here it is set, so that a reader cannot assume so.
records-full-trailer:
  about: A sample-id trailer with all six of its parts, after the kernel's records up to TEXT_POKE.
  attr: {sample_type: [IDENTIFIER, IP, TID, TIME, ID, STREAM_ID, CPU], read_format: [ID]}
  records:
    - MMAP: {pid: 4100, tid: 4101, addr: 0x7f0000001000, len: 0x2000, pgoff: 0x3000,
             filename: /opt/demo/libold.so, time: 5000001000}
    - COMM: {pid: 4100, tid: 4101, comm: worker, time: 5000002000}
    - FORK: {misc: 0x2000, pid: 4200, ppid: 4100, tid: 4200, ptid: 4101, time: 5000003000}
    - MMAP2: {pid: 4100, tid: 4101, addr: 0x401000, len: 0x23000, pgoff: 0x1000, maj: 254, min: 3,
              ino: 0x1000e0301, ino_generation: 56, prot: 5, flags: 2, filename: /opt/demo/server,
              time: 5000004000}
    - MMAP2: {pid: 4100, tid: 4101, addr: 0x7f0000010000, len: 0x5000, pgoff: 0x2000, prot: 5,
              flags: 2, build_id: "0123456789abcdef0123456789abcdef01234567",
              filename: /opt/demo/libnew.so, time: 5000005000}
    - NAMESPACES:
        misc: 2
        pid: 4200
        tid: 4201
        time: 5000006000
        namespaces: [{dev: 4, inode: 0xf0000101}, {dev: 4, inode: 0xf0000102},
                     {dev: 4, inode: 0xf0000103}, {dev: 4, inode: 0xf0000104},
                     {dev: 4, inode: 0xf0000105}, {dev: 4, inode: 0xf0000106},
                     {dev: 4, inode: 0xf0000107}]
    - LOST: {misc: 1, id: 72, lost: 19,
             sample_id: {pid: 4100, tid: 4101, time: 5000007000, cpu: 1, id: 72}}
    - THROTTLE: {misc: 1, time: 5000008000, id: 71, stream_id: 171, pid: 4100, tid: 4101}
    - UNTHROTTLE: {misc: 1, time: 5000009000, id: 71, stream_id: 171, pid: 4100, tid: 4101}
    - READ: {misc: 2, pid: 4200, tid: 4201, read: {values: [{value: 123456, id: 71}]},
             time: 5000010000}
    - ITRACE_START: {misc: 2, pid: 4100, tid: 4101, time: 5000011000}
    - AUX: {misc: 2, aux_offset: 0x4000, aux_size: 0x180, flags: 2, pid: 4100, tid: 4101,
            time: 5000012000}
    - LOST_SAMPLES: {misc: 2, lost: 23, pid: 4100, tid: 4101, time: 5000013000}
    - SWITCH: {misc: 0x6000, pid: 4100, tid: 4101, time: 5000014000}
    - SWITCH_CPU_WIDE: {misc: 0x2000, next_prev_pid: 4100, next_prev_tid: 4101, pid: 4200, tid: 4201,
                        time: 5000015000}
    - KSYMBOL: {misc: 1, addr: 0xffffffffc0001000, len: 312, ksym_type: 1, flags: 1,
                name: bpf_prog_a1b2c3d4e5f60718_demo, pid: 4100, tid: 4101, time: 5000016000}
    - BPF_EVENT: {misc: 1, type: 2, flags: 1, id: 42, tag: "a1b2c3d4e5f60718", pid: 4100, tid: 4101,
                  time: 5000017000}
    - CGROUP: {misc: 2, id: 3517, path: /system.slice/demo.service, pid: 4100, tid: 4101,
               time: 5000018000}
    - TEXT_POKE: {misc: 1, addr: 0xffffffff81001000, old_bytes: "0f1f440000", new_bytes: "e9a0b0",
                  pid: 4100, tid: 4101, time: 5000019000}
    - SAMPLE: {ip: 0x401234, pid: 4100, tid: 4101, time: 5000250000, stream_id: 71, cpu: 0}
    - EXIT: {misc: 2, pid: 4200, ppid: 4100, tid: 4201, ptid: 4101, time: 5000900000}
    - FINISHED_ROUND:

records-aux-output-hw-id:
  about: AUX_OUTPUT_HW_ID, of Linux 5.16.
  records:
    - AUX_OUTPUT_HW_ID: {misc: 2, hw_id: 0x2a, pid: 4100, tid: 4101, time: 5000001000}
    - &sample {SAMPLE: {ip: 0x401234, pid: 4100, tid: 4101, time: 5000250000, cpu: 0, period: 1,
                        callchain: [0xfffffffffffffe00, 0x401234]}}
    - FINISHED_ROUND:

records-callchain-deferred:
  about: A sample whose user call chain comes later, in CALLCHAIN_DEFERRED. Both are as stored.
  attr: {flags: [sample_id_all, defer_callchain, defer_output]}
  records:
    - SAMPLE: {misc: 1, ip: 0xffffffff81234567, pid: 4100, tid: 4101, time: 5000250000, cpu: 0,
               period: 1,
               callchain: [0xffffffffffffff80, 0xffffffff81234567, 0xfffffffffffffd80, 0x100000007]}
    - CALLCHAIN_DEFERRED: {misc: 2, cookie: 0x100000007, ips: [0x401234, 0x402345],
                           pid: 4100, tid: 4101, time: 5000260000}
    - FINISHED_ROUND:

records-read-group:
  about: A READ record with a group's values.
  like: samples-read-group
  attr: {sample_type: [IP, TID, TIME, ID], read_format: [TOTAL_TIME_ENABLED, ID, GROUP]}
  records:
    - READ:
        pid: 4100
        tid: 4101
        time: 5000010000
        read: {time_enabled: 9000001, values: [{value: 700003, id: 71}, {value: 600005, id: 81}]}
    - *sample
    - FINISHED_ROUND:

records-names:
  about: Thread names that are empty, fill their padding, are not UTF-8, or hold awkward characters.
  records:
    - COMM: {pid: 4100, tid: 4101, comm: "", time: 5000001000}
    - COMM: {pid: 4100, tid: 4102, comm: "1234567", time: 5000002000}
    - COMM: {pid: 4100, tid: 4103, comm: "12345678", time: 5000003000}
    - COMM: {pid: 4100, tid: 4104, comm: fifteen-bytes-x, time: 5000004000}
    - COMM: {pid: 4100, tid: 4105, comm: "  a\nb\\c\"d", time: 5000005000}
    - COMM: {pid: 4100, tid: 4106, comm: "x:1/2 (y)", time: 5000006000}
    - COMM: {pid: 4100, tid: 4107, comm: "größe", time: 5000007000}
    - COMM: {pid: 4100, tid: 4108, comm: "bad\udcffbyte", time: 5000008000}
    - *sample
    - FINISHED_ROUND:

records-maps:
  about: The kernel's map, and anonymous, shared, deleted and oddly named ones. A short build id.
  records:
    - MMAP: {misc: 1, pid: 0xffffffff, tid: 0, addr: 0xffffffff81000000, len: 0x1000000,
             pgoff: 0xffffffff81000000, filename: "[kernel.kallsyms]_text",
             sample_id: {pid: 0, id: 0}}
    - MMAP2: &anon {pid: 4100, tid: 4101, addr: 0x7f0000100000, len: 0x1000, pgoff: 0x7f0000100000,
                    maj: 0, min: 0, ino: 0, ino_generation: 0, prot: 7, flags: 2, filename: //anon,
                    time: 5000001000}
    - MMAP2: {<<: *anon, misc: 0x2002, addr: 0x7f0000200000, pgoff: 0, min: 1, ino: 2051, prot: 3,
              flags: 1, filename: "/memfd:ring (deleted)", time: 5000002000}
    - MMAP2: {<<: *anon, addr: 0x7f0000300000, pgoff: 0x4000, maj: 259, min: 0x12345, ino: 77,
              prot: 5, filename: "/opt/demo/two words\nand a line.so", time: 5000003000}
    - MMAP2: {pid: 4100, tid: 4101, addr: 0x7f0000400000, len: 0x2000, pgoff: 0, prot: 5, flags: 2,
              build_id: "00112233445566778899aabbccddeeff", filename: /opt/demo/libmd5.so,
              time: 5000004000}
    - *sample
    - FINISHED_ROUND:

records-features:
  about: The features that describe the machine, and build ids of 20 and of 16 bytes.
  features:
    total_mem: 0x100f9000c
    build_id:
      - &server {misc: 2, pid: 0xffffffff, build_id: "0123456789abcdef0123456789abcdef01234567",
                 filename: /opt/demo/server}
      - {misc: 2, pid: 0xffffffff, build_id: "00112233445566778899aabbccddeeff",
         filename: /opt/demo/libmd5.so}

records-pipe-metadata:
  about: What only a pipe says in records, and the empty HEADER_FEATURE that ends its features.
  mode: pipe
  records:
    - HEADER_FEATURE: {bit: 32}
    - HEADER_BUILD_ID: *server
    - EVENT_UPDATE: {type: 2, id: 71, text: cpu-clock}
    - *sample
    - FINISHED_ROUND:

records-event-type:
  about: HEADER_EVENT_TYPE, which perf wrote to pipes until 3.11.
  mode: pipe
  records:
    - HEADER_EVENT_TYPE: {event_id: 0, name: cpu-clock}
    - *sample
    - FINISHED_ROUND:

records-preamble:
  about: The records that perf writes before the first one of the kernel's.
  records:
    - TIME_CONV: {shift: 31, mult: 1073741824, zero: 1000, cycles: 0, mask: 0, has_zero: 1,
                  is_short: 0}
    - ID_INDEX:
        entries: [{id: 71, idx: 0, cpu: 0, tid: 4100}, {id: 72, idx: 1, cpu: 1, tid: 4100}]
    - &threads {THREAD_MAP: {threads: [{pid: 4100, comm: server}]}}
    - &cpus {CPU_MAP: {cpus: [0, 1]}}
    - *sample
    - FINISHED_ROUND:

records-finished-init:
  about: FINISHED_INIT, of perf 6.0, after the synthesized records.
  records:
    - COMM: {pid: 4100, tid: 4101, comm: worker, sample_id: {pid: 0, tid: 0, id: 0}}
    - FINISHED_INIT:
    - *sample
    - FINISHED_ROUND:

records-stat:
  about: What `perf stat record` writes, which is counts and no samples.
  attr: {sample_period: 0, sample_type: [IDENTIFIER], flags: [disabled, inherit],
         read_format: [TOTAL_TIME_ENABLED, TOTAL_TIME_RUNNING]}
  features: {stat: true}
  records:
    - *threads
    - *cpus
    - STAT_CONFIG: {terms: [{tag: 0, value: 1}, {tag: 1, value: 0}, {tag: 2, value: 1}]}
    - STAT: {id: 71, cpu: 0, thread: 0, value: 700003, enabled: 9000001, running: 9000001}
    - STAT: {id: 72, cpu: 1, thread: 0, value: 600005, enabled: 9000002, running: 9000002}
    - STAT_ROUND: {type: 1, time: 9100000}

records-bpf-metadata:
  about: BPF_METADATA, of perf 6.17.
  records:
    - BPF_METADATA:
        program: bpf_prog_a1b2c3d4e5f60718_demo
        entries: [{key: version, value: "1.2"}]
    - *sample
    - FINISHED_ROUND:

records-schedstat:
  about: SCHEDSTAT_CPU and SCHEDSTAT_DOMAIN, for version 17 of /proc/schedstat.
  records:
    - SCHEDSTAT_CPU: {timestamp: 5000001000, cpu: 0, version: 17, counts: [1, 0, 3, 4, 5, 6],
                      times: [7, 8, 9]}
    - SCHEDSTAT_DOMAIN:
        timestamp: 5000001000
        cpu: 0
        version: 17
        domain: 0
        counts: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23,
                 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44,
                 45]
    - *sample
    - FINISHED_ROUND:
