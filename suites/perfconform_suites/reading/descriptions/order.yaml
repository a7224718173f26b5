order-within-round:
  about: One CPU's buffer after another's, so that time goes back inside each round.
  attr: {sample_type: [IP, TID, TIME, CPU]}
  records:
    - &t2 {SAMPLE: {ip: 0x402000, pid: 4100, tid: 4100, time: 5000200000, cpu: 0}}
    - &t4 {SAMPLE: {ip: 0x404000, pid: 4100, tid: 4100, time: 5000400000, cpu: 0}}
    - &t1 {COMM: {pid: 4100, tid: 4101, comm: worker, time: 5000100000, cpu: 1}}
    - &t3 {SAMPLE: {ip: 0x403000, pid: 4100, tid: 4101, time: 5000300000, cpu: 1}}
    - FINISHED_ROUND:
    - &t6 {SAMPLE: {ip: 0x406000, pid: 4100, tid: 4100, time: 5000600000, cpu: 0}}
    - &t5 {SAMPLE: {ip: 0x405000, pid: 4100, tid: 4101, time: 5000500000, cpu: 1}}
    - FINISHED_ROUND:

order-across-rounds:
  about: Records older than some in the round before, which is as far back as time may go.
  like: order-within-round
  records: [*t2, *t4, *t1, FINISHED_ROUND: , *t6, *t3, FINISHED_ROUND: , *t5, FINISHED_ROUND: ]

order-no-rounds:
  about: No FINISHED_ROUND at all, so that the oldest record may be the last.
  like: order-within-round
  records: [*t2, *t4, *t6, *t3, *t5, *t1]

order-last-round-open:
  about: Records after the last FINISHED_ROUND, which the end of the file must flush.
  like: order-within-round
  records: [*t2, *t1, FINISHED_ROUND: , *t4, *t6, *t3, *t5]

order-same-time:
  about: Samples of two threads at the same nanosecond. Neither replaces the other.
  like: order-within-round
  records:
    - *t2
    - SAMPLE: {ip: 0x402100, pid: 4100, tid: 4101, time: 5000200000, cpu: 1}
    - FINISHED_ROUND:

order-no-event-desc:
  about: No EVENT_DESC feature. The ids of the two events are in the attribute section alone.
  like: samples-two-events
  features: {event_desc: null}

order-no-features:
  about: The one bare fixture. It has no feature at all, and so ends with its data section.
  features: {hostname: null, osrelease: null, version: null, arch: null, nrcpus: null,
             cpudesc: null, cpuid: null, total_mem: null, cmdline: null, event_desc: null,
             cpu_topology: null, numa_topology: null, pmu_mappings: null}
