# What real readers get wrong in `perfconform readers`. docs/perf-faults.md is written from this.
format: 1
# Of perf. 7.2 is not in the catalog: it is 7.2.12, of Debian forky.
tried_versions: ["5.10", "6.1", "6.12", "7.2", "7.3"]
known_failures:
  # perf: the format grows
  - implementation: &not-json [perf, perf-script]
    versions: "<6.1"
    # [!p] leaves out the pipes, in which a longer attribute is no obstacle.
    scenario: [growth-attr-128, "real-perf-6.1-linux-*-[!p]*"]
    rule: reader.accepts
    # What follows depends on a stale errno: perf gives up, or reads on without attributes and fails.
    message: &unsupported-abi "error: file uses a more recent and unsupported ABI: "
    reason: &longer-attr perf cannot read a file whose attributes are longer than its own.
  - implementation: *not-json
    versions: "<6.12"
    scenario: [growth-attr-136, "real-perf-6.12-linux-*-[!p]*"]
    rule: reader.accepts
    message: *unsupported-abi
    reason: *longer-attr
  - implementation: *not-json
    versions: "<7.2"
    scenario: [growth-attr-144, "real-perf-7.3-linux-*-[!p]*"]
    rule: reader.accepts
    message: *unsupported-abi
    reason: *longer-attr
  - implementation: &every-perf [perf, perf-script, perf-json]
    scenario: [growth-attr-176, growth-attr-future, samples-simd-registers]
    rule: reader.accepts
    message: *unsupported-abi
    reason: *longer-attr
  - implementation: *not-json
    versions: "<6.1"
    scenario: records-aux-output-hw-id
    rule: reader.accepts
    message: &unknown-event "error: Found 1 unknown events(: |$)"
    reason: &unknown-record perf stops at a record type that it does not know.
  - {implementation: *every-perf, versions: "<7.2", scenario: [records-callchain-deferred,
     values-deferred], rule: reader.accepts, message: *unknown-event, reason: *unknown-record}
  - {implementation: *every-perf, scenario: growth-unknown-kernel-record,
     rule: reader.accepts, message: *unknown-event, reason: *unknown-record}
  - implementation: *not-json
    versions: "<6.1"
    scenario: records-finished-init
    rule: reader.accepts
    message: 'failed to process type: 82 \[Invalid argument\]$'
    reason: *unknown-record
  - implementation: *every-perf
    versions: "<7.2"
    scenario: [framing-compressed2, framing-compressed2-across, growth-unknown-user-record,
               records-bpf-metadata, records-schedstat]
    rule: reader.accepts
    message: 'failed to process type: (83|84|85|120) \[Invalid argument\]$'
    reason: *unknown-record
  - implementation: perf
    versions: "<6.1"
    scenario: [records-pipe-metadata, "real-perf-6.*[!x]-pipe"]  # [!x] leaves out s390x
    rule: reader.accepts
    message: &wrong-feature 'error: wrong feature ID: [3-9]\d: .* type: 80$'
    reason: &unknown-feature perf stops at a feature in a pipe that it does not know.
  - implementation: perf
    versions: "<7.2 !=6.3"
    scenario: [growth-unknown-features-pipe, real-perf-7.3-*-pipe]
    rule: reader.accepts
    message: *wrong-feature
    reason: *unknown-feature
  - implementation: *not-json
    versions: ">=6.1 <7.2"
    scenario: real-perf-5.10-*-pipe
    rule: reader.accepts
    # 0x10 is the size of a HEADER_FEATURE that holds nothing but its number.
    message: 'error: 0x\w+ \[0x10\]: failed to process type: 80$'
    reason: perf takes the empty record that ends an older perf's features for a damaged feature.
  - implementation: *not-json
    versions: "<6.1"
    scenario: [framing-big-endian-samples, samples-empty-parts, samples-every-field,
               samples-every-field-weight-struct]
    rule: reader.accepts
    message: 'error: Unknown sample type(: .* type: 9 \[Bad address\])?$'
    reason: A sample field of a later kernel makes perf lose its place.
  - implementation: *not-json
    versions: "<6.1"
    scenario: [samples-read-lost, samples-read-group-lost]
    rule: reader.accepts
    message: &bad-sample 'error: 0x\w+ \[0x\w+\]: failed to process type: 9 \[Bad address\]$|t parse sample, err = -14$'
    reason: perf does not know PERF_FORMAT_LOST, and takes its count for the next field.
  - implementation: *not-json
    versions: "<6.1"
    scenario: size-largest-raw
    rule: reader.accepts
    message: *bad-sample
    reason: perf cannot parse a sample of the largest size that is nearly all raw data.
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
  - implementation: *not-json
    versions: "<6.1"
    scenario: [framing-compressed, framing-compressed-across, framing-compressed-pipe,
               framing-compressed-split-block, framing-big-endian-compressed, profile-compressed,
               size-compressed]
    rule: reader.content
    message: '(COMM|EXIT|FORK|MMAP2|NAMESPACES|SAMPLE)( \d+ is missing, |": 0\}, expected )|by_\w+ \d is missing, '
    reason: &no-zstd Debian built this perf without zstd, and it passes over compressed records.
  - implementation: *not-json
    versions: "<6.1"
    scenario: damage-not-zstd
    rule: reader.rejects
    # A reader that accepts says nothing more. So these entries name each fixture, without a glob.
    message: &accepted "^accepted a damaged file: exit status 0$"
    reason: *no-zstd
  - implementation: *not-json
    versions: "<6.1"
    scenario: [framing-directory, profile-directory]
    rule: reader.content
    message: '(COMM 2|FORK 1|(SAMPLE|by_\w+) \d+) is missing, |counts has \{("COMM": 1|"(FORK|SAMPLE)": 0)\}'
    reason: &no-threads perf reads only the file named data in a directory.
  - implementation: *not-json
    versions: "<6.1"
    scenario: framing-directory-compressed
    rule: reader.content
    message: '(COMM|SAMPLE|by_event) \d is missing, |counts has \{"(COMM|COMPRESSED|SAMPLE)": 0\}'
    reason: *no-threads
  - {implementation: *not-json, versions: "<6.1", scenario: damage-cut-thread-file, rule: reader.rejects,
     message: *accepted, reason: *no-threads}
  - implementation: *every-perf
    versions: ">=6.1"
    scenario: framing-compressed-split-block
    rule: reader.accepts
    message: "error: Couldn't decompress data$"
    reason: perf gives up when one COMPRESSED record alone decompresses to nothing.
  - implementation: *not-json
    versions: "<6.12"
    scenario: framing-auxtrace-payload-pipe
    rule: reader.accepts
    message: "error: bad event header size(: |$)"
    reason: perf loses its place after an AUXTRACE payload in a pipe that was saved to a file.
  - implementation: *every-perf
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
    message: &prot 'MMAP2 \d+ has \{"prot": 0\}, expected \{"prot": \d\}$'
    reason: &no-prot-swap perf does not swap the bytes of prot and flags in MMAP2.
  - {implementation: perf, versions: ">=6.1", scenario: [framing-big-endian-compressed, "real-*_s390x-[!p]*"],
     rule: reader.content, message: *prot, reason: *no-prot-swap}
  - {implementation: perf, versions: ">=7.2", scenario: framing-big-endian-pipe,
     rule: reader.content, message: *prot, reason: *no-prot-swap}
  - implementation: perf
    versions: "<7.2"
    scenario: framing-big-endian-records
    rule: reader.content
    message: 'KSYMBOL 1 has \{"addr": \d+, "len": \d+, "ksym_type": 256, "flags": 256\}, expected'
    reason: perf does not swap the bytes of KSYMBOL.
  - implementation: perf
    versions: "<7.2"
    scenario: framing-big-endian-records
    rule: reader.content
    message: 'BPF_EVENT 1 has \{"type": 512, "flags": 256, "id": \d+\}, expected'
    reason: perf does not swap the bytes of BPF_EVENT.
  - implementation: perf
    versions: "<7.2 !=6.3"
    scenario: [framing-big-endian-pipe, real-*_s390x-pipe]
    rule: reader.accepts
    # A small number, with its lowest byte on top.
    message: 'error: wrong feature ID: \d{17,19}: .* type: 80$'
    reason: &feature-swap perf does not swap the bytes of a feature's number in a pipe.
  - implementation: perf
    versions: ">=7.2"
    scenario: framing-big-endian-pipe
    rule: reader.content
    message: 'SAMPLE \d has \{"pid": (\d+), "tid": (\d+), "cpu": 0\}, expected \{"pid": \2, "tid": \1,'
    reason: &pipe-swap In a pipe of the other byte order, perf exchanges pid and tid, and loses the CPU.
  - implementation: *every-perf
    versions: ">=7.2"
    scenario: real-*_s390x-pipe
    rule: reader.accepts
    # perf report says no more than this of a sample that it cannot parse.
    message: 'error: failed to process sample$|failed \(-14\) for event of type: SAMPLE|sample, err = -14$'
    reason: In a pipe of the other byte order, perf cannot parse a sample with raw data.

  # perf: damage
  - implementation: &not-script [perf, perf-json]
    versions: "<7.2"
    scenario: damage-cmdline-count
    rule: reader.no-crash
    message: 'killed by signal \d+ \(Segmentation fault\)$'
    reason: perf trusts the count in CMDLINE when it prints the header, though it found fewer strings.
  - implementation: *not-json
    versions: "<7.2"
    scenario: damage-data-outside
    rule: reader.no-crash
    message: 'killed by signal \d+ \(Bus error\)$'
    reason: perf trusts the offset of the data section, and reads a map past the end of the file.
  - implementation: *not-json
    versions: "<7.2"
    scenario: damage-data-size-wraps
    rule: reader.no-hang
    message: "^hung: still running after "
    reason: perf trusts the size of the data section, and never reaches its end.
  - implementation: *not-json
    versions: "<7.2"
    scenario: [damage-namespaces-count, damage-short-record]
    rule: reader.rejects
    message: *accepted
    reason: perf reads a record's fields without comparing them with its size.
  - implementation: *every-perf
    scenario: [damage-cut-compressed-stream, damage-cut-pipe-in-record-header]
    rule: reader.rejects
    message: *accepted
    reason: perf drops the part of a record that ends a stream, without a word.
  - implementation: *every-perf
    versions: "<7.2"
    scenario: [damage-cut-in-feature, damage-cut-in-feature-table, damage-event-desc-count,
               damage-feature-outside, damage-feature-overlaps-data, damage-string-length]
    rule: reader.notices-damage
    message: *accepted
    reason: &silent-features perf says nothing of a damaged feature section.
  - {implementation: *every-perf, scenario: [damage-build-id-past-section, damage-build-id-size-0],
     rule: reader.notices-damage, message: *accepted, reason: *silent-features}
  - implementation: *every-perf
    scenario: damage-ids-overlap-data
    rule: reader.notices-damage
    message: *accepted
    reason: perf does not check that ids lie outside the data section.

  # perf 6.3.10, as conda-forge builds it
  - implementation: *not-json
    versions: "6.3"
    scenario: [framing-*pipe, framing-pipe-ids, framing-tracing-data-payload, growth-*-pipe,
               records-event-type, records-none, records-pipe-metadata, profile-pipe, size-events-pipe]
    rule: reader.accepts
    message: 'error: \w+ \[0x\w+\]: failed to process type: (3|64)$'
    reason: perf stops in a pipe whose attributes are shorter than its own.
  - implementation: *not-json
    versions: "6.3"
    scenario: real-*-pipe
    rule: reader.accepts
    message: "error: unexpected end of event stream$"
    reason: conda-forge's perf loses its place in the pipes with a tracepoint of perf 6.1 and later.
  - implementation: perf
    versions: "6.3"
    scenario: [samples-tracepoint, values-rel-loc]
    rule: reader.accepts
    message: "error: Unknown --sort key: .trace'$"
    reason: A perf without libtraceevent, as conda-forge's, cannot report on a tracepoint.

  # perf script
  - implementation: perf-script
    versions: "<6.1"
    scenario: [real-perf-6.*-pipe, real-perf-7.3-*-pipe]
    rule: reader.accepts
    message: 'failed to process type: 82$'
    reason: *unknown-record
  - implementation: perf-script
    scenario: values-guest
    rule: reader.content
    message: 'SAMPLE [23] is missing, |by_event 1 has \{"samples": 2,'
    reason: perf script leaves out the samples of a guest, without a word.
  - implementation: perf-script
    scenario: samples-only-callchain
    rule: reader.content
    message: 'SAMPLE \d has \{\}, expected \{"callchain": \[[^]]*\]\}$'
    reason: perf script cannot print the call chain of a sample that has no ip.
  - implementation: perf-script
    versions: "6.1"
    scenario: [records-basic, records-features, records-without-trailer, order-no-features,
               framing-32-bit*, framing-big-endian, framing-big-endian-compressed,
               framing-big-endian-features, framing-big-endian-pipe, framing-compressed,
               framing-compressed-across, framing-compressed-pipe, framing-gap, framing-pipe,
               growth-longer-features, growth-unknown-features*, real-perf-5.10-*-callchains,
               real-perf-6.*-callchains, real-perf-6.*-compressed, values-deleted, values-spaces,
               size-command-line]
    rule: reader.content
    message: '"callchain\[\d+\]": \d+\}, expected \{.*"callchain\[\d+\]": \d+\}$'
    reason: perf script gives a frame's offset in its file in place of its address.
  - implementation: perf-script
    scenario: framing-big-endian-pipe
    rule: reader.content
    message: 'SAMPLE \d has \{"pid": (\d+), "tid": (\d+)\b.*, expected \{"pid": \2, "tid": \1\b'
    reason: *pipe-swap
  - implementation: perf-script
    versions: "<7.2"
    scenario: framing-big-endian-pipe
    rule: reader.content
    message: &made-up-name 'by_event (1 is missing, \{"name": "cpu-clock"|too many, \{"name": "cpu-clock:HG"),'
    reason: *feature-swap
  - implementation: perf-script
    versions: "<6.1"
    scenario: [framing-big-endian-weight-struct, samples-branch-hw-index, samples-only-*-page-size,
               samples-only-weight-struct]
    rule: reader.content
    message: *made-up-name
    reason: &lost-names perf drops the events' names if an attribute has a bit that it does not know.
  - {implementation: perf-script, versions: "<6.12", scenario: samples-branch-counters,
     rule: reader.content, message: *made-up-name, reason: *lost-names}
  - {implementation: perf-script, versions: "<7.2", scenario: damage-cmdline-count,
     rule: reader.notices-damage, message: *accepted, reason: *silent-features}
  - implementation: [perf-script, perf-json]
    versions: ">=7.2"
    scenario: values-deferred
    rule: reader.time-order
    message: '^SAMPLE of time 5000250000 comes after SAMPLE of time 5000300000$'
    reason: perf holds a sample back until its deferred call chain comes, and so loses time order.

  # perf data convert --to-json
  - implementation: perf-json
    versions: "<7.2"
    scenario: [order-no-features, "framing-[!a]*-pipe", framing-pipe*, framing-tracing-data-payload,
               growth-*-pipe, real-*-pipe, records-event-type, records-none, records-pipe-metadata,
               profile-pipe, size-events-pipe, growth-attr-144, growth-attr-176, growth-attr-future,
               samples-simd-registers, real-perf-7.3-*, damage-attr-past-record, damage-attrs-outside,
               damage-cut-between-records, damage-cut-in-attr, damage-cut-in-feature-table,
               damage-cut-in-ids, damage-cut-in-record*, damage-cut-pipe-*, damage-data-outside,
               damage-data-size-wraps, damage-feature-outside, damage-ids-outside,
               damage-record-size-0-pipe, damage-text-after-records, damage-unfinished]
    rule: reader.no-crash
    message: &segfault 'killed by signal \d+ \(Segmentation fault\)$'
    reason: &no-header >-
      perf's JSON converter crashes if it has not read a feature that it prints: one that is absent,
      damaged, in a pipe, or in a file whose attributes are longer than its own.
  - implementation: perf-json
    versions: "<6.12"
    scenario: [growth-attr-136, real-perf-6.12-*, damage-data-overlaps-attrs]
    rule: reader.no-crash
    message: *segfault
    reason: *no-header
  - implementation: perf-json
    versions: ">=7.2"
    scenario: ["framing-[!a]*-pipe", framing-pipe*, framing-tracing-data-payload, growth-*-pipe,
               real-*-pipe, records-event-type, records-none, records-pipe-metadata, profile-pipe,
               size-events-pipe]
    rule: reader.content
    # The release and the CPU's id are those of the machine that converts.
    message: 'features has \{("\w+": (""|0|\[\])|"(osrelease|cpuid)": "[^"]*"|)\}, expected'
    reason: perf's JSON converter writes the headers before it has read the features of a pipe.
  - implementation: perf-json
    versions: ">=7.2"
    scenario: framing-big-endian-pipe
    rule: reader.content
    message: 'SAMPLE \d has \{"tid": 4100, "cpu": 0\}, expected \{"tid": 4101, "cpu": 1\}$'
    reason: *pipe-swap
  - implementation: perf-json
    scenario: [framing-auxtrace-payload, framing-auxtrace-payload-pipe, damage-cut-in-payload]
    rule: reader.no-crash
    message: *segfault
    reason: perf's JSON converter crashes on a recording with an AUX trace.
  - implementation: perf-json
    versions: "6.12"
    scenario: [samples-only-raw, samples-empty-parts, samples-every-field*, framing-big-endian-samples,
               size-largest-raw]
    rule: reader.no-crash
    message: *segfault
    reason: perf's JSON converter crashes on raw data that is not a tracepoint's.
  - implementation: perf-json
    versions: "<6.12"
    scenario: values-rel-loc
    rule: reader.content
    message: 'SAMPLE 1 has \{\}, expected \{"trace.verb": "GET"\}$'
    reason: perf's JSON converter leaves out a tracepoint's fields.
  - implementation: perf-json
    scenario: [damage-cut-thread-file, damage-record-past-data, damage-record-past-file]
    rule: reader.rejects
    message: *accepted
    reason: perf's JSON converter stops at a record that reaches past the data, and reports success.

  # hotspot-perfparser
  - implementation: hotspot-perfparser
    versions: &perfparser "4.12"
    scenario: [framing-tracing-data-payload, real-perf-6.*-pipe, real-perf-7.3-*-pipe]
    rule: reader.accepts
    message: 'HEADER_TRACING_DATA with unexpected contentSize 8$'
    reason: perfparser refuses a HEADER_TRACING_DATA record that is padded to 16 bytes.
  - implementation: hotspot-perfparser
    versions: *perfparser
    scenario: [framing-compressed*, framing-big-endian-compressed, real-*-compressed,
               profile-compressed, size-compressed]
    rule: reader.content
    message: '(SAMPLE|COMM|by_\w+) \d+ is missing, '
    reason: &parser-no-zstd Debian built perfparser without zstd, and it passes over compressed records.
  - implementation: hotspot-perfparser
    versions: *perfparser
    scenario: [damage-compressed2-size, damage-cut-compressed-stream, damage-not-zstd]
    rule: reader.rejects
    message: *accepted
    reason: *parser-no-zstd
  - implementation: hotspot-perfparser
    versions: *perfparser
    scenario: [framing-auxtrace-payload, framing-auxtrace-payload-pipe]
    rule: reader.content
    message: 'a SAMPLE too many, \{"pid": 666,|by_event 1 has \{"samples": 2\}, expected \{"samples": 1\}'
    reason: perfparser reads the payload of AUXTRACE as records, and so invents a sample.
  - implementation: hotspot-perfparser
    versions: *perfparser
    scenario: [size-events-pipe, real-perf-5.10-*-pipe]
    rule: reader.content
    message: 'by_event (\d+ is missing, \{"name": "(event-|cpu-clock/|sched:)|too many, \{"name": "(cpu-clock"|tracepoint: ))'
    reason: perfparser passes over the features of a pipe, and so loses the events' names.
  - implementation: hotspot-perfparser
    versions: *perfparser
    scenario: profile-shifted-segment
    rule: reader.content
    message: 'by_place (\d is missing|too many), \{"filename": "/opt/demo/libshifted.so",'
    reason: perfparser finds no symbol in code whose file offset is not its address.
  - implementation: hotspot-perfparser
    versions: *perfparser
    scenario: [profile-after-exec, profile-replaced-library]
    rule: reader.content
    message: 'by_place \d (is missing, .*(tool|plugin)_|has \{"samples": .* for .*/(server|libcodec.so)")'
    reason: perfparser keeps an address's old symbol after another file is mapped there.
  - implementation: hotspot-perfparser
    versions: *perfparser
    scenario: [samples-read-value, framing-big-endian-layouts]
    rule: reader.no-hang
    message: &hung "^hung: still running after "
    reason: perfparser spins on a read value without an id, and on big-endian events of two layouts.
  - implementation: hotspot-perfparser
    versions: *perfparser
    scenario: [damage-attr-past-record, damage-build-id-size-0, damage-callchain-count-wraps,
               damage-data-overlaps-attrs, damage-unfinished]
    rule: reader.no-hang
    message: *hung
    reason: perfparser spins on a wrong size or count.
  - implementation: hotspot-perfparser
    versions: *perfparser
    scenario: [damage-branch-count, damage-callchain-count, damage-group-count, damage-raw-size,
               damage-record-past-data, damage-short-record, damage-stack-size, damage-unknown-id]
    rule: reader.rejects
    message: *accepted
    reason: perfparser reports success after a record whose size, count or id is wrong.
  - implementation: hotspot-perfparser
    versions: *perfparser
    scenario: [damage-attr-size-0, damage-data-size-wraps, damage-header-size, damage-ids-outside,
               damage-no-attr]
    rule: reader.rejects
    message: *accepted
    reason: &parser-unchecked perfparser does not check a file's header and sections.
  - implementation: hotspot-perfparser
    versions: *perfparser
    scenario: [damage-build-id-past-section, damage-cmdline-count, damage-cut-in-feature,
               damage-cut-in-feature-table, damage-event-desc-count, damage-feature-outside,
               damage-feature-overlaps-data, damage-ids-overlap-data, damage-string-length]
    rule: reader.notices-damage
    message: *accepted
    reason: *parser-unchecked

  # autofdo, which reads with quipper
  - implementation: autofdo
    versions: &autofdo "0.19"
    scenario: [framing-*pipe, framing-pipe-ids, framing-tracing-data-payload, growth-*-pipe,
               records-event-type, records-none, records-pipe-metadata, profile-pipe, size-events-pipe]
    rule: reader.accepts
    message: "Size from the header doesn't match the read size$|Could not read string length from data.$"
    reason: autofdo loses its place after a HEADER_FEATURE record that is padded to a multiple of 8.
  - implementation: autofdo
    versions: *autofdo
    scenario: ["real-perf-6.*[!x]-pipe", real-perf-7.3-*-pipe]
    rule: reader.accepts
    message: "Event size is zero. Type: 0$"
    reason: autofdo loses its place in the pipes with a tracepoint that perf 6.1 and later write.
  - implementation: autofdo
    versions: *autofdo
    scenario: [framing-big-endian, framing-big-endian-features, framing-big-endian-layouts,
               framing-big-endian-records, framing-big-endian-samples, profile-big-endian]
    rule: reader.accepts
    message: "No SampleInfoReader available$"
    reason: In the other byte order, autofdo does not find the event of a record.
  - implementation: autofdo
    versions: *autofdo
    scenario: framing-32-bit-big-endian
    rule: reader.accepts
    message: 'Failed to read string from data. len: \d+$'
    reason: autofdo misreads the features of a 32-bit big-endian producer.
  - implementation: autofdo
    versions: *autofdo
    scenario: [samples-only-regs-user, samples-only-stack-user, samples-empty-parts,
               samples-every-field*, samples-largest-record, samples-registers-and-stack,
               samples-simd-registers, samples-wide-values, framing-32-bit, "real-*[!x]-dwarf",
               size-largest-stack, real-*_arm64-callchains]
    rule: reader.accepts
    message: 'PERF_SAMPLE_(REGS|STACK)_USER is not yet supported.$'
    reason: autofdo does not read user registers or stacks.
  - implementation: autofdo
    versions: *autofdo
    scenario: [samples-only-aux, samples-only-cgroup, samples-only-*-page-size, samples-only-phys-addr,
               samples-only-regs-intr, samples-only-weight-struct, samples-branch-*,
               framing-big-endian-weight-struct, real-*-group, real-*-system-wide]
    rule: reader.accepts
    message: 'Read/skipped \d+ bytes, expected \d+ bytes.$'
    reason: autofdo refuses a sample with a field of a later kernel.
  - implementation: autofdo
    versions: *autofdo
    scenario: [framing-compressed, framing-compressed-across, framing-compressed-split-block,
               framing-compressed2*, real-*-compressed, profile-compressed, size-compressed]
    rule: reader.refuses
    message: "trait no-compression excludes: exit status 0$"
    reason: &fdo-no-zstd autofdo passes over compressed records, and writes an empty profile.
  - implementation: autofdo
    versions: *autofdo
    scenario: [damage-compressed2-size, damage-cut-compressed-stream, damage-not-zstd]
    rule: reader.rejects
    message: *accepted
    reason: *fdo-no-zstd
  - implementation: autofdo
    versions: *autofdo
    scenario: [framing-big-endian-compressed, real-*_s390x-*]
    rule: reader.no-crash
    message: '\(Aborted\): Unknown event type: (0|69|81)$'
    reason: In the other byte order, autofdo aborts on a record type that it does not know.
  - implementation: autofdo
    versions: *autofdo
    scenario: [damage-event-desc-count, damage-no-attr]
    rule: reader.no-crash
    message: '\(Aborted\): Check failed: (new_sample_event_id_pos|serializer_)'
    reason: autofdo aborts if the attributes are missing or do not agree.
  - implementation: autofdo
    versions: *autofdo
    scenario: [damage-attr-past-record, damage-callchain-count-wraps]
    rule: reader.no-crash
    message: '\(Aborted\): (std::bad_array_new_length|vector::_M_default_append)$'
    reason: autofdo tries to allocate whatever a size or a count says, and aborts.
  - implementation: autofdo
    versions: *autofdo
    scenario: [damage-build-id-past-section, damage-build-id-size-0, damage-data-overlaps-attrs,
               damage-record-past-data, damage-record-size-0, damage-record-size-4]
    rule: reader.no-crash
    # What the overrun hits depends on the addresses of the run.
    message: ': (it corrupted its heap$|Unable to read rest of event. Requested \d{20} bytes)|\(Segmentation fault\)$'
    reason: autofdo writes past its buffer for a record or a build id that is smaller than its header.
  - implementation: autofdo
    versions: *autofdo
    scenario: [damage-attr-size-0, damage-callchain-count, damage-group-count, damage-ids-outside,
               damage-short-sample]
    rule: reader.rejects
    message: *accepted
    reason: &fdo-unchecked autofdo does not check every size, offset and count.
  - implementation: autofdo
    versions: *autofdo
    scenario: [damage-cmdline-count, damage-feature-overlaps-data, damage-ids-overlap-data,
               damage-string-length]
    rule: reader.notices-damage
    message: *accepted
    reason: *fdo-unchecked

  # samply
  - implementation: samply
    versions: &samply "0.13"
    scenario: [framing-*pipe, framing-pipe-ids, framing-tracing-data-payload, growth-*-pipe,
               records-event-type, records-none, records-pipe-metadata, real-*-pipe,
               profile-pipe, size-events-pipe]
    rule: reader.accepts
    # It takes the first records for a file's header, whose sections are then empty or outside.
    message: 'LinuxPerf\((NoAttributes\)$|Read\(PerfEventAttr\)\)$|IoError\(Error \{ kind: UnexpectedEof,)'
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
    scenario: [framing-big-endian-records, real-*_s390x-system-wide]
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
