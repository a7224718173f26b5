# The format grows. A reader must take what it knows, and step over the rest.
growth-attr-64: {attr: {size: 64}, about: Two events with attributes of PERF_ATTR_SIZE_VER0.,
  like: samples-two-events}
growth-attr-72: {attr: {size: 72}, about: Two events with attributes of PERF_ATTR_SIZE_VER1.,
  like: samples-two-events}
growth-attr-80: {attr: {size: 80}, about: Two events with attributes of PERF_ATTR_SIZE_VER2.,
  like: samples-two-events}
growth-attr-96: {attr: {size: 96}, about: Two events with attributes of PERF_ATTR_SIZE_VER3.,
  like: samples-two-events}
growth-attr-104: {attr: {size: 104}, about: Two events with attributes of PERF_ATTR_SIZE_VER4.,
  like: samples-two-events}
# samples-two-events itself has the 112 bytes of PERF_ATTR_SIZE_VER5.
growth-attr-120: {attr: {size: 120}, about: Two events with attributes of PERF_ATTR_SIZE_VER6.,
  like: samples-two-events}
growth-attr-128: {attr: {size: 128}, about: Two events with attributes of PERF_ATTR_SIZE_VER7.,
  like: samples-two-events}
growth-attr-136: {attr: {size: 136}, about: Two events with attributes of PERF_ATTR_SIZE_VER8.,
  like: samples-two-events}
growth-attr-144: {attr: {size: 144}, about: Two events with attributes of PERF_ATTR_SIZE_VER9.,
  like: samples-two-events}
growth-attr-176: {attr: {size: 176}, about: Two events with attributes of PERF_ATTR_SIZE_VER10.,
  like: samples-two-events}

growth-attr-future:
  about: Attributes of 256 bytes, longer than any kernel's, with fields that nobody knows yet.
  like: samples-two-events
  attr: {size: 256}

growth-attr-64-pipe:
  about: The shortest attribute in a pipe, where the ids start at the attribute's own size.
  like: growth-attr-64
  mode: pipe

growth-attr-176-pipe:
  about: The longest attribute so far in a pipe, where the ids start at the attribute's own size.
  like: growth-attr-176
  mode: pipe

growth-attr-future-pipe:
  about: Attributes longer than any kernel's in a pipe, with the ids after them.
  like: growth-attr-future
  mode: pipe

growth-longer-features:
  about: Feature sections that go on after the part that a reader knows.
  feature_growth:
    hostname: "a1a2a3a4a5a6a7a8"
    nrcpus: "b1b2b3b4"
    total_mem: "c1c2c3c4c5c6c7c8"
    cmdline: "d1d2d3d4d5d6d7d8"

growth-unknown-features:
  about: Feature bits 60, 130 and 255, which nobody knows yet. Each has an entry in the table.
  features: {60: "0102030405060708", 130: "1112131415161718191a1b1c", 255: "2122232425262728"}

growth-unknown-features-pipe:
  about: HEADER_FEATURE records for bits that nobody knows yet.
  like: growth-unknown-features
  mode: pipe

growth-unknown-kernel-record:
  about: A record of type 55, in the kernel's range, between two samples.
  records:
    - &first {SAMPLE: {ip: 0x401234, pid: 4100, tid: 4100, time: 5000250000, cpu: 0, period: 1,
                       callchain: [0xfffffffffffffe00, 0x401234]}}
    # A word of its own, then the sample-id trailer that every kernel record has.
    - 55: {data: "a1a2a3a4a5a6a7a8 0410000004100000 e0850a2a01000000 4700000000000000 0000000000000000"}
    - &second {SAMPLE: {ip: 0x403456, pid: 4100, tid: 4101, time: 5000500000, cpu: 0, period: 2,
                        callchain: [0xfffffffffffffe00, 0x403456]}}
    - FINISHED_ROUND:

growth-unknown-user-record:
  about: Records of types 120 and 40000, in the tools' range, between two samples.
  records:
    - *first
    - 120: {data: "a1a2a3a4a5a6a7a8"}
    - 40000: {data: ""}
    - *second
    - FINISHED_ROUND:

growth-more-namespaces:
  about: A NAMESPACES record with nine slots. Its count says where the trailer is.
  records:
    - NAMESPACES:
        pid: 4100
        tid: 4101
        time: 5000002000
        namespaces: [{dev: 4, inode: 101}, {dev: 4, inode: 102}, {dev: 4, inode: 103},
                     {dev: 4, inode: 104}, {dev: 4, inode: 105}, {dev: 4, inode: 106},
                     {dev: 4, inode: 107}, {dev: 5, inode: 108}, {dev: 6, inode: 109}]
    - *first
    - FINISHED_ROUND:
