samples-every-field:
  about: Every sample_type bit together, except WEIGHT_STRUCT, which excludes WEIGHT.
  attr:
    size: 120
    sample_type: [IDENTIFIER, IP, TID, TIME, ADDR, ID, STREAM_ID, CPU, PERIOD, READ, CALLCHAIN, RAW,
                  BRANCH_STACK, REGS_USER, STACK_USER, WEIGHT, DATA_SRC, TRANSACTION, REGS_INTR,
                  PHYS_ADDR, CGROUP, DATA_PAGE_SIZE, CODE_PAGE_SIZE, AUX]
    read_format: [TOTAL_TIME_ENABLED, TOTAL_TIME_RUNNING, ID]
    branch_sample_type: [USER, ANY, TYPE_SAVE]
    sample_regs_user: 0x1c0
    sample_regs_intr: 0x103
    sample_stack_user: 32
    aux_sample_size: 16
  records:
    - COMM: {pid: 4100, tid: 4101, comm: worker, time: 5000005000}
    - SAMPLE: &first
        ip: 0x7f12345678a0
        pid: 4100
        tid: 4101
        time: 5000250000
        addr: 0x7ffd11223344
        stream_id: 71
        cpu: 0
        period: 250001
        read:
          time_enabled: 9000001
          time_running: 8000002
          values: [{value: 700003, id: 71, lost: 4}, {value: 600005, id: 81, lost: 6}]
        callchain: [0xfffffffffffffe00, 0x7f12345678a0, 0x402345]
        raw: "0102030405060708090a0b0c"
        branches:
          - {from: 0x401100, to: 0x401200, mispred: 1, cycles: 517, type: 1, spec: 1}
          - {from: 0x401300, to: 0x401400, predicted: 1, in_tx: 1, cycles: 3, type: 4, priv: 1}
        branch_hw_idx: 29
        branch_counters: [0x21, 0x43]
        abi_user: 2
        regs_user: [0x7ffd11220040, 0x7ffd11220000, 0x7f12345678a0]
        stack: "101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f"
        weight: 0x12345
        weight2: 0x678
        weight3: 0x9a
        data_src: 0x268100142
        transaction: 0x2500000006
        abi_intr: 2
        regs_intr: [0xa1a2a3a4a5a6a7a8, 0xb1b2b3b4b5b6b7b8, 0x7f12345678a0]
        phys_addr: 0x1fe223344
        cgroup: 3517
        data_page_size: 0x200000
        code_page_size: 0x1000
        aux: "c0c1c2c3c4c5c6c7c8c9cacbcccdcecf"
    - SAMPLE: &second
        misc: 0x4001
        ip: 0xffffffff81234567
        pid: 4100
        tid: 4102
        time: 5000500000
        addr: 0xffff888001020304
        id: 72
        stream_id: 72
        cpu: 1
        period: 0x100000002
        read:
          time_enabled: 9500007
          time_running: 8500008
          values: [{value: 750009, id: 72, lost: 10}, {value: 650011, id: 82, lost: 12}]
        callchain: [0xffffffffffffff80, 0xffffffff81234567, 0xffffffff81345678,
                    0xfffffffffffffe00, 0x403456]
        raw: "f1f2f3f4"
        branches:
          - {from: 0x401500, to: 0x401600, abort: 1, cycles: 65535, type: 15, new_type: 2, spec: 3}
        branch_hw_idx: 30
        branch_counters: [0x65]
        abi_user: 2
        regs_user: [0x7ffd11230040, 0x7ffd11230000, 0x403456]
        stack: "303132333435363738393a3b3c3d3e3f"
        weight: 77
        weight2: 5
        weight3: 6
        data_src: 0x1e05080021
        transaction: 0x22
        abi_intr: 2
        regs_intr: [1, 2, 0xffffffff81234567]
        phys_addr: 0x1020304
        cgroup: 1
        data_page_size: 0x1000
        code_page_size: 0x40000000
        aux: "d0d1d2d3d4d5d6d7"
    - FINISHED_ROUND:

samples-every-field-weight-struct:
  about: Every sample_type bit together, except WEIGHT, which excludes WEIGHT_STRUCT.
  like: samples-every-field
  attr:
    sample_type: [IDENTIFIER, IP, TID, TIME, ADDR, ID, STREAM_ID, CPU, PERIOD, READ, CALLCHAIN, RAW,
                  BRANCH_STACK, REGS_USER, STACK_USER, WEIGHT_STRUCT, DATA_SRC, TRANSACTION,
                  REGS_INTR, PHYS_ADDR, CGROUP, DATA_PAGE_SIZE, CODE_PAGE_SIZE, AUX]

samples-empty-parts:
  about: A kernel thread's sample, with no call chain, branches, registers, user stack or AUX data.
  like: samples-every-field
  records:
    - SAMPLE: {<<: *first, callchain: [], branches: [], abi_user: 0, stack: "", abi_intr: 0, aux: ""}
    - SAMPLE: *second
    - FINISHED_ROUND:

samples-read-value:
  about: A read value with no read_format bit. CALLCHAIN after it shows whether its size was right.
  like: samples-every-field
  attr: {sample_type: [IP, TID, TIME, ID, READ, CALLCHAIN], read_format: []}

samples-read-lost:
  about: A read value with every read_format bit but GROUP.
  like: samples-read-value
  attr: {read_format: [TOTAL_TIME_ENABLED, TOTAL_TIME_RUNNING, ID, LOST]}

samples-read-running:
  about: A read value with the running time but not the enabled time.
  like: samples-read-value
  attr: {read_format: [TOTAL_TIME_RUNNING, ID]}

samples-read-group:
  about: A group's leader samples the values of both members. Each record is one sample.
  like: samples-read-value
  attr: {read_format: [ID, GROUP]}
  events:
    - {name: cpu-clock, ids: [71, 72]}
    - {name: page-faults, config: 2, sample_period: 0, ids: [81, 82], flags: [sample_id_all]}
  features:
    group_desc: [{name: "{anon_group}", leader: 0, members: 2}]

samples-read-group-lost:
  about: A group's values with every read_format bit.
  like: samples-read-group
  attr: {read_format: [TOTAL_TIME_ENABLED, TOTAL_TIME_RUNNING, ID, GROUP, LOST]}

samples-branch-hw-index:
  about: A branch stack with the hardware index before its entries, and a weight after it.
  like: samples-every-field
  attr:
    sample_type: [IP, TID, TIME, BRANCH_STACK, WEIGHT]
    branch_sample_type: [USER, ANY, TYPE_SAVE, HW_INDEX, PRIV_SAVE]
  features: {branch_stack: true}

samples-branch-counters:
  about: A branch stack with a word of counters for each entry, and a weight after it.
  like: samples-branch-hw-index
  attr: {branch_sample_type: [USER, ANY, TYPE_SAVE, HW_INDEX, PRIV_SAVE, COUNTERS]}
  features:
    cpu_pmu_caps: [{name: branch_counter_nr, value: "4"}, {name: branch_counter_width, value: "2"}]

samples-registers-and-stack:
  about: What DWARF unwinding needs. The second stack fills only half of its room.
  like: samples-every-field
  attr: {sample_type: [IP, TID, TIME, CALLCHAIN, REGS_USER, STACK_USER, DATA_SRC]}

samples-simd-registers:
  about: Vector and predicate registers after the general ones, in the samples whose ABI word says so.
  like: samples-every-field
  attr:
    size: 176
    sample_type: [IP, TID, TIME, REGS_USER, WEIGHT, REGS_INTR, PHYS_ADDR]
    simd_regs_enabled: 1
    simd_vec_qwords: 2
    simd_pred_qwords: 1
    simd_vec_user: 0x3
    simd_pred_user: 0x1
    simd_vec_intr: 0x1
  records:
    - SAMPLE:
        <<: *first
        abi_user: 6
        simd_user: {vectors: 2, vector_qwords: 2, predicates: 1, predicate_qwords: 1,
                    data: [0xe1, 0xe2, 0xe3, 0xe4, 0xe5]}
        abi_intr: 6
        simd_intr: {vectors: 1, vector_qwords: 2, predicates: 0, predicate_qwords: 0,
                    data: [0xf1, 0xf2]}
    - SAMPLE: *second
    - FINISHED_ROUND:

samples-two-events:
  about: Two events of one layout, told apart by ID, whose place depends on that layout.
  like: samples-every-field
  attr: {size: 112, sample_type: [IP, TID, TIME, ADDR, ID, PERIOD], read_format: [ID],
         branch_sample_type: [], sample_regs_user: 0, sample_regs_intr: 0, sample_stack_user: 0}
  events:
    - {name: cpu-clock, ids: [71, 72]}
    - {name: page-faults, config: 2, sample_period: 7, ids: [81, 82], flags: [sample_id_all]}
  records:
    - COMM: {pid: 4100, tid: 4101, comm: worker, time: 5000005000}
    - SAMPLE: *first
    - SAMPLE: {<<: *second, event: 1, id: 82}
    - SAMPLE: {<<: *second, time: 5000750000}
    - FINISHED_ROUND:

samples-different-layouts:
  about: Three events whose samples and trailers differ in layout, told apart by IDENTIFIER.
  like: samples-every-field
  events:
    - {name: cpu-clock, ids: [71, 72], sample_type: [IDENTIFIER, IP, TID, TIME, CALLCHAIN]}
    - {name: page-faults, config: 2, ids: [81, 82],
       sample_type: [IDENTIFIER, IP, TID, TIME, ADDR, CPU, PERIOD, DATA_SRC]}
    - {name: dummy, config: 9, ids: [91, 92],
       sample_type: [IDENTIFIER, IP, TID, TIME, ID, STREAM_ID, CPU]}
  records:
    - COMM: {event: 2, pid: 4100, tid: 4101, comm: worker, time: 5000005000, cpu: 1}
    - COMM: {event: 0, pid: 4100, tid: 4102, comm: helper, time: 5000006000}
    - SAMPLE: *first
    - SAMPLE: {<<: *second, event: 1, id: 82}
    - SAMPLE: {<<: *second, time: 5000750000}
    - FINISHED_ROUND:

samples-largest-record:
  about: A sample of 65528 bytes, the most that a record's size can say.
  like: samples-every-field
  attr: {sample_type: [IP, TID, TIME, REGS_USER, STACK_USER], sample_stack_user: 65448}

samples-tracepoint:
  about: A tracepoint's raw data, with its format in the TRACING_DATA feature.
  attr: {type: 2, config: 310, sample_period: 1, sample_type: [IP, TID, TIME, CPU, PERIOD, RAW]}
  events: [{name: "demo:request", ids: [71, 72]}]
  features:
    tracing_data: &formats
      demo:
        - "name: request\nID: 310\nformat:\n\
           \tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\
           \tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n\
           \tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n\
           \tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n\
           \tfield:int bytes;\toffset:8;\tsize:4;\tsigned:1;\n\n\
           print fmt: \"bytes=%d\", REC->bytes\n"
  records:
    - &request {SAMPLE: {<<: *first, period: 1, raw: "360100000510000000020000"}}
    - FINISHED_ROUND:

framing-tracing-data-payload:
  about: HEADER_TRACING_DATA in a pipe. Its payload lies after the record, outside header.size.
  like: samples-tracepoint
  mode: pipe
  features: {tracing_data: null}
  records:
    - HEADER_TRACING_DATA: {formats: *formats}
    - *request
    - FINISHED_ROUND:
