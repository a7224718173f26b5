framing-pipe:
  about: Pipe mode. The attribute and the features are records.
  mode: pipe

framing-pipe-ids:
  about: Pipe mode with three events. The ids that tell them apart are in the attribute records.
  like: samples-different-layouts
  mode: pipe

framing-gap:
  about: Unused bytes before the data section, which starts where the header says.
  gap: 1000

framing-compressed:
  about: COMPRESSED records. They make one zstd stream, whose frame never ends.
  features:
    compressed: {version: 0, type: 1, level: 1, ratio: 2, mmap_len: 528384}
  compression: {record: COMPRESSED}

framing-compressed-across:
  about: Records that start in one COMPRESSED record and end in another, one inside its header.
  like: framing-compressed
  compression: {record: COMPRESSED, flush_every: 60}

framing-compressed-split-block:
  about: zstd blocks that start in one COMPRESSED record and end in the next.
  like: framing-compressed
  compression: {record: COMPRESSED, parts: 2}

framing-compressed-pipe:
  about: COMPRESSED records in a pipe, with records across them.
  like: framing-compressed-across
  mode: pipe

framing-compressed2:
  about: COMPRESSED2 records, whose padding is no part of the zstd stream.
  like: framing-compressed
  compression: {record: COMPRESSED2}

framing-compressed2-across:
  about: Records that start in one COMPRESSED2 record and end in another.
  like: framing-compressed
  compression: {record: COMPRESSED2, flush_every: 60}

framing-auxtrace-payload:
  about: AUXTRACE, whose payload lies outside header.size. This payload looks like a sample.
  attr: {sample_type: [IP, TID, TIME, ID, CPU]}
  records:
    - AUXTRACE_INFO: {type: 2, priv: [8, 31, 1073741824, 1000, 1, 0]}
    - AUXTRACE:
        offset: 0
        reference: 0x1234
        idx: 0
        tid: 4100
        cpu: 0
        decoys:
          - SAMPLE: {ip: 0xdec0, pid: 666, tid: 666, time: 5000100000, cpu: 0}
    - AUXTRACE_ERROR: {type: 1, code: 8, cpu: 0, pid: 4100, tid: 4100, fmt: 1, ip: 0x401000,
                       time: 5000200000, msg: Lost trace data}
    - SAMPLE: {ip: 0x401234, pid: 4100, tid: 4100, time: 5000250000, cpu: 0}
    - FINISHED_ROUND:

framing-auxtrace-payload-pipe:
  about: AUXTRACE and its payload in a pipe, where a reader cannot seek past it.
  like: framing-auxtrace-payload
  mode: pipe

framing-directory:
  about: The directory of `perf record --threads`. Each thread's file holds bare records.
  attr: {sample_type: [IP, TID, TIME, ID, CPU]}
  features: {dir_format: 1}
  records:
    - COMM: {pid: 4100, tid: 4100, comm: server, sample_id: {pid: 0, tid: 0, id: 0}}
  thread_files:
    - - SAMPLE: {ip: 0x401000, pid: 4100, tid: 4100, time: 5000100000, cpu: 0}
      - SAMPLE: {ip: 0x403000, pid: 4100, tid: 4100, time: 5000300000, cpu: 0}
    - - COMM: {pid: 4100, tid: 4101, comm: worker, time: 5000005000, cpu: 1, sample_id: {id: 72}}
      - SAMPLE: {ip: 0x402000, pid: 4100, tid: 4101, time: 5000200000, id: 72, cpu: 1}
      - SAMPLE: {ip: 0x404000, pid: 4100, tid: 4101, time: 5000400000, id: 72, cpu: 1}

framing-directory-compressed:
  about: A directory in which each thread's file is a zstd stream of its own.
  like: framing-directory
  features:
    compressed: {version: 0, type: 1, level: 1, ratio: 2, mmap_len: 528384}
  compression: {record: COMPRESSED}
  records:
    - THREAD_MAP: {threads: [{pid: 4100, comm: server}]}

framing-big-endian:
  about: The other byte order, with NAMESPACES. The attribute's bit-fields start at the other end.
  byte_order: big
  features: &s390 {arch: s390x, cpuid: "IBM,3931,703,A01"}

framing-big-endian-pipe:
  about: The other byte order in a pipe.
  like: framing-big-endian
  mode: pipe

framing-big-endian-records:
  about: The other byte order, in the kernel's records up to TEXT_POKE and in their trailers.
  like: records-full-trailer
  byte_order: big
  features: *s390

framing-big-endian-samples:
  about: The other byte order, in every sample field. A branch's bit-fields start at the other end.
  like: samples-every-field
  byte_order: big
  features: *s390

framing-big-endian-weight-struct:
  about: The other byte order, in which the three parts of a weight swap places.
  like: framing-big-endian-samples
  attr: {sample_type: [IP, TID, TIME, WEIGHT_STRUCT]}

framing-big-endian-layouts:
  about: The other byte order, with three events that are told apart by their ids.
  like: samples-different-layouts
  byte_order: big
  features: *s390

framing-big-endian-features:
  about: The other byte order, in the features and the build ids.
  like: records-features
  byte_order: big
  features: *s390

framing-big-endian-compressed:
  about: The other byte order, inside and outside COMPRESSED records.
  like: framing-compressed
  byte_order: big
  features: *s390

framing-32-bit:
  about: A 32-bit producer. Addresses and registers still take 64 bits each.
  word_size: 32
  attr: {sample_type: [IP, TID, TIME, CALLCHAIN, REGS_USER], sample_regs_user: 0x180}
  features: {arch: i686}
  records:
    - COMM: {pid: 4100, tid: 4100, comm: server, time: 5000001000}
    - MMAP2: {pid: 4100, tid: 4100, addr: 0xb7700000, len: 0x23000, pgoff: 0x1000, maj: 8, min: 1,
              ino: 918273, ino_generation: 56, prot: 5, flags: 2, filename: /opt/demo/server,
              time: 5000003000}
    - SAMPLE: {misc: 1, ip: 0xc1012345, pid: 4100, tid: 4101, time: 5000250000,
               callchain: [0xffffffffffffff80, 0xc1012345, 0xfffffffffffffe00, 0xb7701234],
               abi_user: 1, regs_user: [0xbfff1000, 0xb7701234]}
    - FINISHED_ROUND:

framing-32-bit-big-endian:
  about: A 32-bit big-endian producer, whose feature bitmap is made of 32-bit words.
  like: framing-32-bit
  byte_order: big
  features: {arch: ppc, cpuid: "0x80210030"}
