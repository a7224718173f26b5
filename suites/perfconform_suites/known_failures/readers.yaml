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
    # What follows depends on a stale errno: perf gives up, or reads on without attributes and fails.
    message: &unsupported-abi "error: file uses a more recent and unsupported ABI: "
    reason: &longer-attr perf cannot read a file whose attributes are longer than its own.
  - implementation: perf
    versions: "<6.12"
    scenario: [growth-attr-136, "real-perf-6.12-linux-*-[!p]*"]
    rule: reader.accepts
    message: *unsupported-abi
    reason: *longer-attr
  - implementation: perf
    versions: "<7.3"
    scenario: [growth-attr-144, "real-perf-7.3-linux-*-[!p]*"]
    rule: reader.accepts
    message: *unsupported-abi
    reason: *longer-attr
  - implementation: perf
    scenario: [growth-attr-176, growth-attr-future, samples-simd-registers]
    rule: reader.accepts
    message: *unsupported-abi
    reason: *longer-attr
  - implementation: perf
    versions: "<6.1"
    scenario: records-aux-output-hw-id
    rule: reader.accepts
    message: &unknown-event "error: Found 1 unknown events: "
    reason: &unknown-record perf stops at a record type that it does not know.
  - {implementation: perf, versions: "<7.3", scenario: records-callchain-deferred,
     rule: reader.accepts, message: *unknown-event, reason: *unknown-record}
  - {implementation: perf, scenario: growth-unknown-kernel-record,
     rule: reader.accepts, message: *unknown-event, reason: *unknown-record}
  - implementation: perf
    versions: "<6.1"
    scenario: records-finished-init
    rule: reader.accepts
    message: 'failed to process type: 82 \[Invalid argument\]$'
    reason: *unknown-record
  - implementation: perf
    versions: "<7.3"
    scenario: [framing-compressed2, framing-compressed2-across, growth-unknown-user-record,
               records-bpf-metadata, records-schedstat]
    rule: reader.accepts
    message: 'failed to process type: (83|84|85|120) \[Invalid argument\]$'
    reason: *unknown-record
  - implementation: perf
    versions: "<6.1"
    scenario: [records-pipe-metadata, real-perf-6.*-pipe]
    rule: reader.accepts
    message: &wrong-feature 'error: wrong feature ID: [3-9]\d: .* type: 80$'
    reason: &unknown-feature perf stops at a feature in a pipe that it does not know.
  - implementation: perf
    versions: "<7.3"
    scenario: [growth-unknown-features-pipe, real-perf-7.3-*-pipe]
    rule: reader.accepts
    message: *wrong-feature
    reason: *unknown-feature
  - implementation: perf
    versions: ">=6.1 <7.3"
    scenario: real-perf-5.10-*-pipe
    rule: reader.accepts
    # 0x10 is the size of a HEADER_FEATURE that holds nothing but its number.
    message: 'error: 0x\w+ \[0x10\]: failed to process type: 80$'
    reason: perf takes the empty record that ends an older perf's features for a damaged feature.
  - implementation: perf
    versions: "<6.1"
    scenario: [framing-big-endian-samples, samples-empty-parts, samples-every-field,
               samples-every-field-weight-struct]
    rule: reader.accepts
    message: 'error: Unknown sample type: .* type: 9 \[Bad address\]$'
    reason: A sample field of a later kernel makes perf lose its place.
  - implementation: perf
    versions: "<6.1"
    scenario: [samples-read-lost, samples-read-group-lost]
    rule: reader.accepts
    message: 'error: 0x\w+ \[0x\w+\]: failed to process type: 9 \[Bad address\]$'
    reason: perf does not know PERF_FORMAT_LOST, and takes its count for the next field.
  - implementation: perf
    versions: "<6.1"
    scenario: [samples-only-code-page-size, samples-only-data-page-size]
    rule: reader.content
    message: 'SAMPLE \d has \{\}, expected \{"(code|data)_page_size": \d+\}$'
    reason: &later-field perf passes over a sample field of a later kernel without a word.
  - implementation: perf
    versions: "<6.1"
    scenario: [samples-only-weight-struct, framing-big-endian-weight-struct]
    rule: reader.content
    message: 'SAMPLE \d has \{\}, expected \{"weight": \d+, "weight2": \d+, "weight3": \d+\}$'
    reason: *later-field
  - implementation: perf
    versions: "<6.1"
    scenario: [records-full-trailer, records-maps]
    rule: reader.content
    message: 'MMAP2 \d has \{\}, expected \{"build_id": "\w+"\}$'
    reason: &no-build-id perf takes the build id in MMAP2 for a device and an inode.
  - implementation: perf
    versions: "<6.1"
    scenario: framing-big-endian-records
    rule: reader.content
    # The same record also has the wrong prot of the other byte order, which is listed below.
    message: 'MMAP2 \d has \{"prot": 0\}, expected \{"build_id": "\w+", "prot": \d\}$'
    reason: *no-build-id
  - implementation: perf
    versions: "<6.12"
    scenario: samples-branch-counters
    rule: reader.content
    message: 'has \{"weight": (\d+)\}, expected \{"branch_counters": \[\1\b[^]]*\], "weight": \d+\}$'
    reason: perf takes the counters after a branch stack for the next field.

  # perf: framing and samples
  - implementation: perf
    versions: "<6.1"
    scenario: [framing-compressed, framing-compressed-across, framing-compressed-pipe,
               framing-compressed-split-block, framing-big-endian-compressed]
    rule: reader.content
    message: '(COMM|EXIT|FORK|MMAP2|NAMESPACES|SAMPLE)( \d is missing, |": 0\}, expected )'
    reason: &no-zstd Debian built this perf without zstd, and it passes over compressed records.
  - implementation: perf
    versions: "<6.1"
    scenario: damage-not-zstd
    rule: reader.rejects
    # A reader that accepts says nothing more. So these entries name each fixture, without a glob.
    message: &accepted "^accepted a damaged file: exit status 0$"
    reason: *no-zstd
  - implementation: perf
    versions: "<6.1"
    scenario: framing-directory
    rule: reader.content
    message: '(COMM 2|SAMPLE \d) is missing, |counts has \{("COMM": 1|"SAMPLE": 0)\}'
    reason: &no-threads perf reads only the file named data in a directory.
  - implementation: perf
    versions: "<6.1"
    scenario: framing-directory-compressed
    rule: reader.content
    message: '(COMM|SAMPLE) \d is missing, |counts has \{"(COMM|COMPRESSED|SAMPLE)": 0\}'
    reason: *no-threads
  - {implementation: perf, versions: "<6.1", scenario: damage-cut-thread-file, rule: reader.rejects,
     message: *accepted, reason: *no-threads}
  - implementation: perf
    versions: ">=6.1"
    scenario: framing-compressed-split-block
    rule: reader.accepts
    message: "error: Couldn't decompress data$"
    reason: perf gives up when one COMPRESSED record alone decompresses to nothing.
  - implementation: perf
    versions: "<6.12"
    scenario: framing-auxtrace-payload-pipe
    rule: reader.accepts
    message: "error: bad event header size: "
    reason: perf loses its place after an AUXTRACE payload in a pipe that was saved to a file.
  - implementation: perf
    scenario: samples-read-value
    rule: reader.accepts
    message: ": non matching read_format$"
    reason: perf demands PERF_FORMAT_ID with PERF_SAMPLE_READ, which the kernel does not.
  - implementation: perf
    versions: ">=6.1 <6.12"
    scenario: [framing-big-endian-weight-struct, samples-every-field-weight-struct,
               samples-only-weight-struct]
    rule: reader.content
    message: 'SAMPLE \d has \{"weight3": 0\}, expected \{"weight3": \d+\}$'
    reason: On x86, perf drops the third part of WEIGHT_STRUCT.

  # perf: the other byte order
  - implementation: perf
    scenario: [framing-big-endian, framing-big-endian-features, framing-big-endian-records,
               framing-32-bit-big-endian, profile-big-endian]
    rule: reader.content
    message: &prot 'MMAP2 \d has \{"prot": 0\}, expected \{"prot": \d\}$'
    reason: &no-prot-swap perf does not swap the bytes of prot and flags in MMAP2.
  - {implementation: perf, versions: ">=6.1", scenario: framing-big-endian-compressed,
     rule: reader.content, message: *prot, reason: *no-prot-swap}
  - {implementation: perf, versions: ">=7.3", scenario: framing-big-endian-pipe,
     rule: reader.content, message: *prot, reason: *no-prot-swap}
  - implementation: perf
    versions: "<7.3"
    scenario: framing-big-endian-records
    rule: reader.content
    message: 'KSYMBOL 1 has \{"addr": \d+, "len": \d+, "ksym_type": 256, "flags": 256\}, expected'
    reason: perf does not swap the bytes of KSYMBOL.
  - implementation: perf
    versions: "<7.3"
    scenario: framing-big-endian-records
    rule: reader.content
    message: 'BPF_EVENT 1 has \{"type": 512, "flags": 256, "id": \d+\}, expected'
    reason: perf does not swap the bytes of BPF_EVENT.
  - implementation: perf
    versions: "<7.3"
    scenario: framing-big-endian-pipe
    rule: reader.accepts
    # A small number, with its lowest byte on top.
    message: 'error: wrong feature ID: \d{17,19}: .* type: 80$'
    reason: perf does not swap the bytes of a feature's number in a pipe.
  - implementation: perf
    versions: ">=7.3"
    scenario: framing-big-endian-pipe
    rule: reader.content
    message: 'SAMPLE \d has \{"pid": (\d+), "tid": (\d+), "cpu": 0\}, expected \{"pid": \2, "tid": \1,'
    reason: In a pipe of the other byte order, perf exchanges pid and tid, and loses the CPU.

  # perf: damage
  - implementation: perf
    versions: "<7.3"
    scenario: damage-cmdline-count
    rule: reader.no-crash
    message: 'killed by signal \d+ \(Segmentation fault\)$'
    reason: perf trusts the count in CMDLINE when it prints the header, though it found fewer strings.
  - implementation: perf
    versions: "<7.3"
    scenario: damage-data-outside
    rule: reader.no-crash
    message: 'killed by signal \d+ \(Bus error\)$'
    reason: perf trusts the offset of the data section, and reads a map past the end of the file.
  - implementation: perf
    versions: "<7.3"
    scenario: damage-data-size-wraps
    rule: reader.no-hang
    message: "^hung: still running after "
    reason: perf trusts the size of the data section, and never reaches its end.
  - implementation: perf
    versions: "<7.3"
    scenario: [damage-namespaces-count, damage-short-record]
    rule: reader.rejects
    message: *accepted
    reason: perf reads a record's fields without comparing them with its size.
  - implementation: perf
    scenario: [damage-cut-compressed-stream, damage-cut-pipe-in-record-header]
    rule: reader.rejects
    message: *accepted
    reason: perf drops the part of a record that ends a stream, without a word.
  - implementation: perf
    versions: "<7.3"
    scenario: [damage-cut-in-feature, damage-cut-in-feature-table, damage-event-desc-count,
               damage-feature-outside, damage-feature-overlaps-data, damage-string-length]
    rule: reader.notices-damage
    message: *accepted
    reason: &silent-features perf says nothing of a damaged feature section.
  - {implementation: perf, scenario: [damage-build-id-past-section, damage-build-id-size-0],
     rule: reader.notices-damage, message: *accepted, reason: *silent-features}
  - implementation: perf
    scenario: damage-ids-overlap-data
    rule: reader.notices-damage
    message: *accepted
    reason: perf does not check that ids lie outside the data section.

  # samply
  - implementation: samply
    versions: &samply "0.13"
    scenario: [framing-*pipe, framing-pipe-ids, framing-tracing-data-payload, growth-*-pipe,
               records-event-type, records-none, records-pipe-metadata, real-*-pipe,
               profile-pipe, size-events-pipe]
    rule: reader.accepts
    # It takes the first records for a file's header, whose sections are then empty or outside.
    message: 'LinuxPerf\((NoAttributes\)$|IoError\(Error \{ kind: UnexpectedEof,)'
    reason: samply does not read pipe mode.
  - implementation: samply
    versions: *samply
    scenario: [framing-directory, framing-directory-compressed, real-*-directory, profile-directory]
    rule: reader.accepts
    message: 'LinuxPerf\(IoError\(Os \{ code: 21, kind: IsADirectory,'
    reason: samply does not read the directory format.
  - implementation: samply
    versions: *samply
    scenario: [framing-compressed, framing-compressed-across, framing-compressed-split-block,
               framing-compressed2, framing-compressed2-across, framing-big-endian-compressed,
               real-*-compressed, profile-compressed, size-compressed]
    rule: reader.content
    message: &no-samples 'SAMPLE \d+ is missing, |counts has \{"SAMPLE": 0\}'
    reason: &no-decompression samply passes over compressed records, and saves an empty profile.
  - implementation: samply
    versions: *samply
    scenario: framing-auxtrace-payload
    rule: reader.content
    # The payload looks like a sample of pid 666.
    message: 'a SAMPLE too many, \{"pid": 666,|counts has \{"SAMPLE": 2\}, expected \{"SAMPLE": 1\}'
    reason: samply reads the payload of AUXTRACE as records.
  - implementation: samply
    versions: *samply
    scenario: [values-idle, real-*-system-wide]
    rule: reader.content
    message: 'SAMPLE \d+ is missing, \{"pid": 0, "tid": 0,|counts has \{"SAMPLE": [1-9]'
    reason: samply leaves the samples of the idle task out of a profile.
  - implementation: samply
    versions: *samply
    scenario: values-equal-times
    rule: reader.content
    message: 'SAMPLE [2-4] is missing, \{"pid": 4100,|counts has \{"SAMPLE": 1\}, expected'
    reason: samply keeps only the first of a thread's samples that have one time.
  - implementation: samply
    versions: *samply
    scenario: size-late-times
    rule: reader.content
    message: 'SAMPLE \d has \{"time": (\d{16})\d{3}\}, expected \{"time": \1\d{3}\}$'
    reason: samply stores a time as a double, which cannot hold one past 2^53 to the nanosecond.
  - implementation: samply
    versions: *samply
    scenario: [samples-read-*, samples-only-read, samples-every-field,
               samples-every-field-weight-struct, samples-empty-parts, framing-big-endian-samples]
    rule: reader.content
    message: *no-samples
    reason: samply loses its place in PERF_SAMPLE_READ, and drops a sample that then runs short.
  - implementation: samply
    versions: *samply
    scenario: framing-32-bit-big-endian
    rule: reader.content
    message: 'features has \{("osrelease": "")?\}, expected \{"(hostname|osrelease|version)"'
    reason: samply finds no features in a big-endian bitmap of 32-bit words.
  - implementation: samply
    versions: *samply
    # All of samples-only-* but samples-only-read and samples-only-tid.
    scenario: ["samples-only-[!rt]*", samples-only-raw, samples-only-regs-*, samples-only-time,
               samples-only-transaction]
    rule: reader.no-crash
    message: &no-pids "crash report: Can't handle samples without pids$"
    reason: samply panics on a sample that lacks a pid.
  - implementation: samply
    versions: *samply
    scenario: samples-only-tid
    rule: reader.no-crash
    message: "crash report: Can't handle samples without timestamps$"
    reason: samply panics on a sample that lacks a time.
  - implementation: samply
    versions: *samply
    scenario: framing-big-endian-records
    rule: reader.no-crash
    message: *no-pids
    reason: In the other byte order, samply finds no trailer on a context switch, and panics.
  - implementation: samply
    versions: *samply
    scenario: records-stat
    rule: reader.no-crash
    message: "crash report: Can only convert profiles with sampled events$"
    reason: samply panics on a recording that only counts.
  - implementation: samply
    versions: *samply
    scenario: [damage-data-size-wraps, damage-unfinished]
    rule: reader.no-crash
    message: 'killed by signal \d+ \(Aborted\)$'
    reason: >-
      A wrong data size makes samply read the feature table elsewhere, and it aborts when it cannot
      allocate the size that it finds there.
  - implementation: samply
    versions: *samply
    scenario: [damage-branch-count, damage-callchain-count, damage-group-count, damage-raw-size,
               damage-short-record, damage-short-sample, damage-stack-size]
    rule: reader.rejects
    message: *accepted
    reason: samply passes over a record that it cannot read, and reports success.
  - implementation: samply
    versions: *samply
    scenario: [damage-cut-between-records, damage-data-overlaps-attrs, damage-record-past-file,
               damage-record-size-0, damage-record-size-4]
    rule: reader.rejects
    message: *accepted
    reason: samply stops where it cannot find the next record, and reports success.
  - implementation: samply
    versions: *samply
    scenario: [damage-callchain-count-wraps, damage-record-past-data, damage-unknown-id]
    rule: reader.rejects
    message: *accepted
    reason: samply keeps every sample, though a count wraps, a size overshoots or an id is unknown.
  - implementation: samply
    versions: *samply
    scenario: [damage-compressed2-size, damage-cut-compressed-stream, damage-not-zstd]
    rule: reader.rejects
    message: *accepted
    reason: *no-decompression
  - implementation: samply
    versions: *samply
    scenario: [damage-attr-size-0, damage-attrs-outside, damage-header-size, damage-ids-outside,
               damage-namespaces-count]
    rule: reader.rejects
    message: *accepted
    reason: &unchecked samply does not check the parts of a file that it can do without.
  - implementation: samply
    versions: *samply
    scenario: [damage-build-id-past-section, damage-build-id-size-0, damage-cmdline-count,
               damage-feature-overlaps-data, damage-ids-overlap-data, damage-string-length]
    rule: reader.notices-damage
    message: *accepted
    reason: *unchecked
