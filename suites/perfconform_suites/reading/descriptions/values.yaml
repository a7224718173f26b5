# Values that are easily taken for noise, and dropped or tidied away.
values-idle:
  about: Samples of the idle task, whose pid and tid are 0, between those of a process.
  records:
    - &comm {COMM: {pid: 4100, tid: 4100, comm: server, time: 5000001000}}
    - SAMPLE: &idle {misc: 1, ip: 0xffffffff81a00010, pid: 0, tid: 0, time: 5000250000, cpu: 0,
                     period: 250001, callchain: [0xffffffffffffff80, 0xffffffff81a00010]}
    - SAMPLE: &user {ip: 0x401234, pid: 4100, tid: 4100, time: 5000500000, cpu: 0, period: 250002,
                     callchain: [0xfffffffffffffe00, 0x401234, 0x402345]}
    - SAMPLE: {<<: *idle, time: 5000750000, id: 72, cpu: 1, period: 250003}
    - FINISHED_ROUND:

values-guest:
  about: Samples in a guest's kernel, in its user space and in a hypervisor, after one of the host.
  records:
    - *comm
    - SAMPLE: *user
    - SAMPLE: {<<: *user, misc: 4, ip: 0xffffffff8b001000, time: 5000600000, callchain: []}
    - SAMPLE: {<<: *user, misc: 5, ip: 0x55550000a000, time: 5000700000, callchain: []}
    - SAMPLE: {<<: *user, misc: 3, ip: 0x2000, time: 5000800000, callchain: []}
    - FINISHED_ROUND:

values-zero:
  about: A jump to address 0, an access to address 0, and 0 in a call chain, a branch and a period.
  attr:
    sample_type: [IP, TID, TIME, ADDR, ID, CPU, PERIOD, CALLCHAIN, BRANCH_STACK]
    branch_sample_type: [USER, ANY]
  records:
    - *comm
    - SAMPLE: {<<: *user, ip: 0, addr: 0x601040, callchain: [0xfffffffffffffe00, 0, 0x402345],
               branches: [{from: 0x401100, to: 0, predicted: 1}, {from: 0, to: 0x401200, predicted: 1}]}
    - SAMPLE: {<<: *user, time: 5000750000, addr: 0, branches: [],
               callchain: [0xfffffffffffffe00, 0x401234, 0, 0x403456]}
    - SAMPLE: {<<: *user, time: 5001000000, addr: 0x601048, branches: [], period: 0}
    - FINISHED_ROUND:

values-equal-times:
  about: A coarse clock. One thread has four samples at one time, of which two are equal throughout.
  records:
    - *comm
    - SAMPLE: *user
    - SAMPLE: *user
    - SAMPLE: {<<: *user, ip: 0x403456, callchain: [0xfffffffffffffe00, 0x403456]}
    - FINISHED_ROUND:
    - SAMPLE: {<<: *user, period: 250003}
    - FINISHED_ROUND:

values-spaces:
  about: Spaces before and after the names of threads, of a file and of a cgroup.
  features: {cmdline: [perf, record, --, /opt/demo/server, " padded ", ""]}
  records:
    - COMM: {pid: 4100, tid: 4100, comm: " leading", time: 5000001000}
    - COMM: {pid: 4100, tid: 4101, comm: "trailing ", time: 5000002000}
    - COMM: {pid: 4100, tid: 4102, comm: "two  inside", time: 5000003000}
    - MMAP2: &map {pid: 4100, tid: 4100, addr: 0x401000, len: 0x23000, pgoff: 0x1000, maj: 254, min: 3,
                   ino: 918273, ino_generation: 56, prot: 5, flags: 2, filename: "/opt/demo/ server ",
                   time: 5000004000}
    - CGROUP: {id: 3517, path: "/ demo ", pid: 4100, tid: 4100, time: 5000005000}
    - SAMPLE: *user
    - SAMPLE: {<<: *user, tid: 4101, time: 5000600000}
    - SAMPLE: {<<: *user, tid: 4102, time: 5000700000}
    - FINISHED_ROUND:

values-deleted:
  about: A program that was deleted while it ran, and another that took its path.
  records:
    - *comm
    - MMAP2: {<<: *map, filename: "/opt/demo/server (deleted)"}
    - MMAP: {pid: 4100, tid: 4100, addr: 0x7f0000001000, len: 0x2000, pgoff: 0x1000,
             filename: "/opt/demo/libold.so (deleted)", time: 5000005000}
    - MMAP2: {<<: *map, pid: 4200, tid: 4200, ino: 918274, filename: /opt/demo/server, time: 5000006000}
    - SAMPLE: *user
    - SAMPLE: {<<: *user, pid: 4200, tid: 4200, time: 5000600000}
    - FINISHED_ROUND:

values-deferred:
  about: Two samples share one deferred user call chain, and another thread's comes in between.
  attr: {flags: [sample_id_all, defer_callchain, defer_output]}
  records:
    - SAMPLE: &deferred
        {misc: 1, ip: 0xffffffff81234567, pid: 4100, tid: 4100, time: 5000250000, cpu: 0, period: 1,
         callchain: [0xffffffffffffff80, 0xffffffff81234567, 0xfffffffffffffd80, 0x100000007]}
    - SAMPLE: {<<: *deferred, tid: 4101, time: 5000300000, id: 72, cpu: 1,
               callchain: [0xffffffffffffff80, 0xffffffff81234567, 0xfffffffffffffd80, 0x100010003]}
    - SAMPLE: {<<: *deferred, time: 5000350000}
    - CALLCHAIN_DEFERRED: {misc: 2, cookie: 0x100010003, ips: [0x403456], pid: 4100, tid: 4101,
                           time: 5000400000, cpu: 1, sample_id: {id: 72}}
    - CALLCHAIN_DEFERRED: {misc: 2, cookie: 0x100000007, ips: [0x401234, 0x402345], pid: 4100,
                           tid: 4100, time: 5000450000}
    - FINISHED_ROUND:

values-rel-loc:
  about: A tracepoint with a __data_loc string, and a __rel_loc one, whose offset counts from its end.
  like: samples-tracepoint
  features:
    tracing_data:
      demo:
        - "name: request\nID: 310\nformat:\n\
           \tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\
           \tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n\
           \tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n\
           \tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n\
           \tfield:__data_loc char[] verb;\toffset:8;\tsize:4;\tsigned:1;\n\
           \tfield:__rel_loc char[] path;\toffset:12;\tsize:4;\tsigned:1;\n\
           \tfield:int bytes;\toffset:16;\tsize:4;\tsigned:1;\n\n\
           print fmt: \"verb=%s path=%s bytes=%d\", __get_str(verb), __get_rel_str(path), REC->bytes\n"
  records:
    - SAMPLE:
        <<: *user
        period: 1
        raw: "3601000004100000140004000800090000020000474554002f696e6465782e6800000000"
        trace: {verb: GET, path: /index.h, bytes: 512}
    - FINISHED_ROUND:
