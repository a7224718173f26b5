# What perf and samply get wrong in `perfconform readers`. The bounds of a range are catalog builds,
# so a release between two of them may differ.
format: 1
known_failures:
  # perf: the format grows
  - implementation: perf
    versions: "<6.1"
    # [!p] leaves out the pipes, in which a longer attribute is no obstacle.
    scenario: [growth-attr-128, "real-perf-6.1-linux-*-[!p]*"]
    rule: reader.accepts
    reason: &longer-attr perf refuses a file whose attributes are longer than its own.
  - implementation: perf
    versions: "<6.12"
    scenario: [growth-attr-136, "real-perf-6.12-linux-*-[!p]*"]
    rule: reader.accepts
    reason: *longer-attr
  - implementation: perf
    versions: "<7.3"
    scenario: [growth-attr-144, "real-perf-7.3-linux-*-[!p]*"]
    rule: reader.accepts
    reason: *longer-attr
  - implementation: perf
    scenario: [growth-attr-176, growth-attr-future, samples-simd-registers]
    rule: reader.accepts
    reason: *longer-attr
  - implementation: perf
    versions: "<6.1"
    scenario: [records-aux-output-hw-id, records-finished-init]
    rule: reader.accepts
    reason: &unknown-record perf stops at a record type that it does not know.
  - implementation: perf
    versions: "<7.3"
    scenario: [framing-compressed2*, growth-unknown-user-record, records-bpf-metadata,
               records-callchain-deferred, records-schedstat]
    rule: reader.accepts
    reason: *unknown-record
  - implementation: perf
    scenario: growth-unknown-kernel-record
    rule: reader.accepts
    reason: *unknown-record
  - implementation: perf
    versions: "<6.1"
    scenario: [records-pipe-metadata, real-perf-6.*-pipe]
    rule: reader.accepts
    message: &feature-record "failed to process type: 80"
    reason: &unknown-feature perf stops at a feature in a pipe that it does not know.
  - implementation: perf
    versions: "<7.3"
    scenario: [growth-unknown-features-pipe, real-perf-7.3-*-pipe]
    rule: reader.accepts
    message: *feature-record
    reason: *unknown-feature
  - implementation: perf
    versions: ">=6.1 <7.3"
    scenario: real-perf-5.10-*-pipe
    rule: reader.accepts
    message: *feature-record
    reason: perf takes the empty record that ends an older perf's features for a damaged feature.
  - implementation: perf
    versions: "<6.1"
    scenario: [framing-big-endian-samples, samples-empty-parts, samples-every-field*,
               samples-read-*lost]
    rule: reader.accepts
    message: "failed to process type: 9"
    reason: A sample field or a read format of a later kernel makes perf lose its place.
  - implementation: perf
    versions: "<6.1"
    scenario: [samples-only-*-page-size, samples-only-weight-struct, framing-big-endian-weight-struct]
    rule: reader.content
    message: 'has \{\}, expected'
    reason: perf passes over a sample field of a later kernel without a word.
  - implementation: perf
    versions: "<6.1"
    scenario: [records-full-trailer, records-maps, framing-big-endian-records]
    rule: reader.content
    message: "MMAP2 .* expected .*build_id"
    reason: perf takes the build id in MMAP2 for a device and an inode.
  - implementation: perf
    versions: "<6.12"
    scenario: samples-branch-counters
    rule: reader.content
    message: branch_counters
    reason: perf takes the counters after a branch stack for the next field.

  # perf: framing and samples
  - implementation: perf
    versions: "<6.1"
    scenario: [framing-compressed, framing-compressed-*, framing-big-endian-compressed]
    rule: reader.content
    message: &no-records is missing|counts has
    reason: &no-zstd Debian built this perf without zstd, and it passes over compressed records.
  - {implementation: perf, versions: "<6.1", scenario: damage-not-zstd, rule: reader.rejects,
     reason: *no-zstd}
  - implementation: perf
    versions: "<6.1"
    scenario: framing-directory*
    rule: reader.content
    message: *no-records
    reason: &no-threads perf reads only the file named data in a directory.
  - {implementation: perf, versions: "<6.1", scenario: damage-cut-thread-file, rule: reader.rejects,
     reason: *no-threads}
  - implementation: perf
    versions: ">=6.1"
    scenario: framing-compressed-split-block
    rule: reader.accepts
    message: Couldn't decompress
    reason: perf gives up when one COMPRESSED record alone decompresses to nothing.
  - implementation: perf
    versions: "<6.12"
    scenario: framing-auxtrace-payload-pipe
    rule: reader.accepts
    reason: perf loses its place after an AUXTRACE payload in a pipe that was saved to a file.
  - implementation: perf
    scenario: samples-read-value
    rule: reader.accepts
    message: non matching read_format
    reason: perf demands PERF_FORMAT_ID with PERF_SAMPLE_READ, which the kernel does not.
  - implementation: perf
    versions: ">=6.1 <6.12"
    scenario: "*-weight-struct"
    rule: reader.content
    message: 'has \{"weight3": 0\}'
    reason: On x86, perf drops the third part of WEIGHT_STRUCT.

  # perf: the other byte order
  - implementation: perf
    scenario: [framing-big-endian, framing-big-endian-features, framing-big-endian-records,
               framing-32-bit-big-endian]
    rule: reader.content
    message: &prot 'MMAP2 \d has \{"prot": 0\}, expected \{"prot"'
    reason: &no-prot-swap perf does not swap the bytes of prot and flags in MMAP2.
  - {implementation: perf, versions: ">=6.1", scenario: framing-big-endian-compressed,
     rule: reader.content, message: *prot, reason: *no-prot-swap}
  - {implementation: perf, versions: ">=7.3", scenario: framing-big-endian-pipe,
     rule: reader.content, message: *prot, reason: *no-prot-swap}
  - implementation: perf
    versions: "<7.3"
    scenario: framing-big-endian-records
    rule: reader.content
    message: "(KSYMBOL|BPF_EVENT) 1 has"
    reason: perf does not swap the bytes of KSYMBOL and BPF_EVENT.
  - implementation: perf
    versions: "<7.3"
    scenario: framing-big-endian-pipe
    rule: reader.accepts
    message: *feature-record
    reason: perf does not swap the bytes of a feature's number in a pipe.
  - implementation: perf
    versions: ">=7.3"
    scenario: framing-big-endian-pipe
    rule: reader.content
    message: 'SAMPLE \d has \{"pid": 4101, "tid": 4100, "cpu": 0\}'
    reason: In a pipe of the other byte order, perf exchanges pid and tid, and loses the CPU.

  # perf: damage
  - implementation: perf
    versions: "<7.3"
    scenario: [damage-cmdline-count, damage-data-outside]
    rule: reader.no-crash
    reason: &trusts perf trusts a count or an offset without comparing it with the room there is.
  - {implementation: perf, versions: "<7.3", scenario: damage-data-size-wraps, rule: reader.no-hang,
     reason: *trusts}
  - implementation: perf
    versions: "<7.3"
    scenario: [damage-namespaces-count, damage-short-record]
    rule: reader.rejects
    reason: *trusts
  - implementation: perf
    scenario: [damage-cut-compressed-stream, damage-cut-pipe-in-record-header]
    rule: reader.rejects
    reason: perf drops the part of a record that ends a stream, without a word.
  - implementation: perf
    versions: "<7.3"
    scenario: [damage-cut-in-feature*, damage-event-desc-count, damage-feature-*,
               damage-string-length]
    rule: reader.notices-damage
    reason: &silent-features perf says nothing of a damaged feature section.
  - {implementation: perf, scenario: damage-build-id-*, rule: reader.notices-damage,
     reason: *silent-features}
  - implementation: perf
    scenario: damage-ids-overlap-data
    rule: reader.notices-damage
    reason: perf does not check that ids lie outside the data section.

  # samply
  - implementation: samply
    versions: &samply "0.13"
    scenario: [framing-*pipe, framing-pipe-ids, framing-tracing-data-payload, growth-*-pipe,
               records-event-type, records-none, records-pipe-metadata, real-*-pipe]
    rule: reader.accepts
    reason: samply does not read pipe mode.
  - implementation: samply
    versions: *samply
    scenario: [framing-directory*, real-*-directory]
    rule: reader.accepts
    message: Is a directory
    reason: samply does not read the directory format.
  - implementation: samply
    versions: *samply
    scenario: [framing-compressed, framing-compressed-across, framing-compressed-split-block,
               framing-compressed2*, framing-big-endian-compressed, real-*-compressed]
    rule: reader.content
    message: *no-records
    reason: samply passes over compressed records, and saves an empty profile.
  - implementation: samply
    versions: *samply
    scenario: framing-auxtrace-payload
    rule: reader.content
    message: too many|counts has
    reason: samply reads the payload of AUXTRACE as records.
  - implementation: samply
    versions: *samply
    scenario: real-*-system-wide
    rule: reader.content
    message: 'is missing, \{"pid": 0, "tid": 0,|counts has'
    reason: samply leaves the samples of the idle task out of a profile.
  - implementation: samply
    versions: *samply
    scenario: [samples-read-*, samples-only-read, samples-every-field*, samples-empty-parts,
               framing-big-endian-samples]
    rule: reader.content
    message: *no-records
    reason: samply loses its place in PERF_SAMPLE_READ, and drops a sample that then runs short.
  - implementation: samply
    versions: *samply
    scenario: framing-32-bit-big-endian
    rule: reader.content
    message: features has
    reason: samply finds no features in a big-endian bitmap of 32-bit words.
  - implementation: samply
    versions: *samply
    # All of samples-only-* but samples-only-read.
    scenario: ["samples-only-[!r]*", samples-only-raw, samples-only-regs-*]
    rule: reader.no-crash
    message: Can't handle samples without
    reason: samply panics on a sample that lacks a pid or a time.
  - implementation: samply
    versions: *samply
    scenario: framing-big-endian-records
    rule: reader.no-crash
    message: Can't handle samples without pids
    reason: In the other byte order, samply finds no trailer on a context switch, and panics.
  - implementation: samply
    versions: *samply
    scenario: records-stat
    rule: reader.no-crash
    message: Can only convert profiles with sampled events
    reason: samply panics on a recording that only counts.
  - implementation: samply
    versions: *samply
    scenario: [damage-data-size-wraps, damage-unfinished]
    rule: reader.no-crash
    reason: samply aborts when a wrong data size makes it read the feature table elsewhere.
  - implementation: samply
    versions: *samply
    scenario: [damage-branch-count, damage-callchain-count*, damage-compressed2-size,
               damage-cut-between-records, damage-cut-compressed-stream, damage-data-overlaps-attrs,
               damage-group-count, damage-namespaces-count, damage-not-zstd, damage-raw-size,
               damage-record-past-*, "damage-record-size-[04]", damage-short-*, damage-stack-size,
               damage-unknown-id]
    rule: reader.rejects
    reason: samply passes over a record that it cannot read, or stops there, and reports success.
  - implementation: samply
    versions: *samply
    scenario: [damage-attr-size-0, damage-attrs-outside, damage-header-size, damage-ids-outside]
    rule: reader.rejects
    reason: &unchecked samply does not check the parts of a file that it can do without.
  - implementation: samply
    versions: *samply
    scenario: [damage-build-id-*, damage-cmdline-count, damage-*-overlap*-data, damage-string-length]
    rule: reader.notices-damage
    reason: *unchecked
