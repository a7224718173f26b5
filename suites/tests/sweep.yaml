# The fields that the sweep does not expect to be held exactly. `*` stands for any text.
bounded:
  - fields: ["SAMPLE: time", "*: sample_id.time", "FORK: time", "EXIT: time", "*THROTTLE: time"]
    reason: >-
      Nothing else sees the moment at which the kernel reads its clock. A time is held to the step
      that caused it, or else to the recording. That of a synthesized record is 0.
  - fields: ["CLOCK_DATA feature: *_ns", "TIME_CONV: time_zero"]
    reason: The agent reads the same clocks before and after the recorder does.
  - fields: ["SAMPLE: values.time_*"]
    reason: A counter's times grow no faster than its step's, and it runs only while it is enabled.
  - fields: ["SAMPLE: values.cntr[].value"]
    reason: A counter of single steps is exact. One of time grows no faster than its step's.
  - fields: ["NUMA_TOPOLOGY feature: [].mem_free"]
    reason: Free memory changes all the time. It is at most the node's total.
  - fields: ["MEM_TOPOLOGY feature: *size"]
    reason: A bitmap may go on past a node's last block.
  - fields: ["CPU_TOPOLOGY feature: dies.nr", "PMU_MAPPINGS feature: nr"]
    reason: A recorder may leave out dies, and PMUs of which it has no event.
  - fields: ["COMPRESSED feature: level", "COMPRESSED feature: ratio"]
    reason: The level is the recorder's choice among zstd's, and the ratio is rounded.
  - fields: ["SAMPLE: raw.data"]
    reason: A tracepoint's type, thread, arguments and result are exact. Its flags are not known.
  - fields: ["synthesized *: sample_id.cpu", "kernel's *: sample_id.cpu"]
    reason: No CPU wrote these records, so any that exists will do.

no-truth:
  - fields:
      - "*: *reserved_?"
      - "*: *.pad"
      - "BUILD_ID feature: [].header.type"
      - "kernel's MMAP2: prot"
      - "kernel's MMAP2: flags"
      - "GROUP_DESC feature: [].name"
    reason: Padding, or a field that means nothing in this place.
  - fields:
      - "COMPRESSED*: header.misc"
      - "CPU_MAP: header.misc"
      - "EVENT_UPDATE: header.misc"
      - "FINISHED_*: header.misc"
      - "HEADER_*: header.misc"
      - "ID_INDEX: header.misc"
      - "THREAD_MAP: header.misc"
      - "TIME_CONV: header.misc"
      - "synthesized LOST_SAMPLES: header.misc"
    reason: These records have no flags and no CPU mode.
  - fields:
      - "ID_INDEX: header.type"
      - "THREAD_MAP: header.type"
      - "synthesized LOST_SAMPLES: header.type"
    reason: A recorder need not write these records, and may write types of its own.
  - fields:
      - "synthesized KSYMBOL: sample_id.[pr]*"
      - "synthesized KSYMBOL: sample_id.tid"
      - "synthesized BPF_EVENT: sample_id.[pr]*"
      - "synthesized BPF_EVENT: sample_id.tid"
      - "synthesized CGROUP: sample_id.[pr]*"
      - "synthesized CGROUP: sample_id.tid"
      - "synthesized LOST_SAMPLES: sample_id.?id"
    reason: No task wrote these records, and they are about none.
  - fields:
      - "attribute: disabled"
      - "attribute: enable_on_exec"
      - "attribute: pinned"
      - "attribute: exclusive"
      - "attribute: inherit_stat"
      - "attribute: watermark"
      - "attribute: wakeup_events"
      - "attribute: write_backward"
    reason: How a recorder starts its events and drains them is its own affair, and leaves no trace.
  - fields:
      - "attribute: mmap"
      - "attribute: task"
      - "attribute: comm_exec"
      - "attribute: text_poke"
      - "attribute: defer_*"
    reason: >-
      The kernel writes the same records with or without `task` and `comm_exec`, and `mmap2` stands
      in for `mmap`. The others ask for records that a recorder may do without.
  - fields: ["attribute: exclude_guest", "attribute: exclude_hv"]
    reason: No scenario runs a guest or under a hypervisor's counters, and perfs differ in the default.
  - fields:
      - "attribute: aux_*"
      - "attribute: branch_sample_type"
      - "attribute: config[34]"
      - "attribute: sig_data"
    reason: These set up hardware tracing, branch stacks and signals, which no scenario uses.
  - fields: ["BPF_PROG_INFO feature: [].arrays", "BPF_PROG_INFO feature: [].info.xlated_prog_insns"]
    reason: The recorder chooses which arrays to keep. Those that it keeps are exact.
  - fields: ["TRACING_DATA feature: printk.data"]
    reason: The kernel's constant strings, to which no tracepoint of a scenario refers.
