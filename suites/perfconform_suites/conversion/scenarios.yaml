# What `perfconform converters` asks of a converter. ci/conversion/ makes the recordings.
# `json: true` adds the scenario json-NAME, with the same recording and no options.
format: 1
scenarios:
  - name: samples
    recording: callchains.data
    json: true
    about: call chains from two CPUs, out of time order in the file; no --all, so samples alone
  - name: all
    recording: callchains.data
    options: [--all]
    about: COMM, FORK, EXIT, MMAP and MMAP2 records among the samples
  - name: time-of-day
    recording: callchains.data
    options: [--tod]
    about: a recording made with -k, whose clock data gives the clock's offset
  - name: namespaces
    recording: callchains.data
    options: [--all, --namespaces]
    optional: true
    about: NAMESPACES records, which perf cannot convert
  - name: sample-fields
    recording: fields.data
    options: [--all]
    json: true
    about: two events, with weight, data source and transaction after registers and a user stack
  - name: group-read
    recording: group.data
    json: true
    about: samples that read a group, and make one event for each counter that changed
  - name: same-name
    recording: same-name.data
    about: two events with one name
  - name: tracepoints
    recording: tracepoints.data
    json: true
    about: fixed and dynamic strings, arrays, pointers, negative values, and call chains
  - name: tracepoint-keywords
    recording: keywords.data
    about: a kprobe whose arguments are named as CTF keywords and as perf's own fields
  - name: tracepoint-kprobe-arrays
    recording: kprobe-arrays.data
    about: a kprobe's arrays, whose format gives their size and not their length
  - name: tracepoint-byte-arrays
    recording: byte-arrays.data
    about: u8 arrays that no zero byte ends
  - name: names
    recording: names.data
    options: [--all]
    json: true
    about: names and paths with quotes, backslashes and newlines, and an empty name
  - name: names-not-ascii
    recording: not-ascii.data
    options: [--all]
    json: true
    about: names and paths in UTF-8, and with bytes that are not UTF-8
  - name: bpf-output
    recording: bpf-output.data
    about: what a BPF program wrote, in 51 sizes
  - name: overwrite
    recording: overwrite.data
    options: [--all]
    json: true
    about: ring buffers that were written backwards, so the newest sample comes first
  - name: zstd
    recording: zstd.data
    options: [--all]
    json: true
    about: compressed records
  - name: directory
    recording: threads.data
    options: [--all]
    json: true
    about: the directory that perf record --threads writes
  - name: pipe
    recording: pipe.data
    options: [--all]
    json: true
    about: pipe mode, where attributes, features and tracing data come as records

  # Reader fixtures, for what the recordings lack: threads, hardware counters, another byte order.
  - name: threads
    recording: ../reading/fixtures/records-wide-values.data
    options: [--all]
    json: true
    about: records whose pid, tid, ppid and ptid all differ, and values that fill their fields
  - name: threads-namespaces
    recording: ../reading/fixtures/records-wide-values.data
    options: [--all, --namespaces]
    optional: true
    about: a NAMESPACES record of a thread that does not lead its process
  - name: every-field
    recording: ../reading/fixtures/samples-every-field.data
    about: samples with every field, and a weight, a data source and a transaction that vary
  - name: big-endian
    recording: ../reading/fixtures/framing-big-endian.data
    options: [--all]
    json: true
    about: a recording in the other byte order

  # Reader fixtures that were recorded on other architectures.
  - name: s390x-chains
    recording: ../reading/fixtures/real-perf-6.1-linux-6.1_s390x-callchains.data
    options: [--all]
    json: true
    about: call chains from a big-endian kernel
  - name: s390x-tracepoint
    recording: ../reading/fixtures/real-perf-6.1-linux-6.1_s390x-pipe.data
    about: a big-endian pipe, with a tracepoint
  - name: s390x-group
    recording: ../reading/fixtures/real-perf-6.1-linux-6.1_s390x-group.data
    about: big-endian samples that read a group
  - name: arm64-chains
    recording: ../reading/fixtures/real-perf-6.12-linux-6.12_arm64-callchains.data
    options: [--all]
    about: call chains from arm64
  - name: arm64-16k
    recording: ../reading/fixtures/real-perf-6.12-linux-6.12_arm64_16k-system-wide.data
    options: [--all]
    about: every task of a kernel with 16 KiB pages

  # Reader fixtures that come with their ELF files. Each gives the scenario json-NAME alone.
  - name: profile-processes
    generated: true
    symbols: true
    about: one library at two addresses in two processes, and two files at each of two addresses
  - name: profile-forked-child
    generated: true
    symbols: true
    about: a forked child in its parent's library
  - name: profile-remapping-child
    generated: true
    symbols: true
    about: a forked child that maps another library over its parent's, for itself alone
  - name: profile-replaced-library
    generated: true
    symbols: true
    about: two libraries at one address, one after the other
  - name: profile-shifted-segment
    generated: true
    symbols: true
    about: a library whose code has another offset in the file than its address

  # More than a fixed buffer holds. These are the reader fixtures of the same names.
  - name: size-call-chains
    generated: true
    json: true
    about: call chains of up to 8,000 frames
  - name: size-branch-stacks
    generated: true
    about: branch stacks of up to 2,700 entries, which are not converted
  - name: size-paths
    generated: true
    options: [--all]
    about: paths of up to 4,087 bytes
  - name: size-event-names
    generated: true
    about: event names of 300 and 5,000 bytes
  - name: size-events
    generated: true
    json: true
    about: 300 events
  - name: size-ids
    generated: true
    about: 10,000 ids
  - name: size-group
    generated: true
    about: a group of 130 counters
  - name: size-command-line
    generated: true
    json: true
    about: a command line of 1,100 words
  - name: size-samples
    generated: true
    json: true
    about: 66,000 samples
  - name: size-compressed
    generated: true
    about: compressed records that unpack to over 64 KiB
  - name: size-tasks
    generated: true
    options: [--all]
    json: true
    about: 1,100 processes, and 1,100 maps in one
  - name: size-largest-stack
    generated: true
    json: true
    about: samples of 65,528 bytes, with a user stack
  - name: size-largest-raw
    generated: true
    about: samples of 65,528 bytes, all of whose raw data is converted
  - name: size-late-times
    generated: true
    json: true
    about: times past 2^53 that are 1 ns apart

  # Values that are easily taken for noise.
  - name: values-idle
    recording: ../reading/fixtures/values-idle.data
    json: true
    about: samples of the idle task, whose pid is 0
  - name: values-guest
    recording: ../reading/fixtures/values-guest.data
    json: true
    about: samples of a guest and a hypervisor
  - name: values-zero
    recording: ../reading/fixtures/values-zero.data
    json: true
    about: address 0 as an ip and in a call chain, and a period of 0
  - name: values-equal-times
    recording: ../reading/fixtures/values-equal-times.data
    json: true
    about: four samples at one time, two of them equal throughout
  - name: values-spaces
    recording: ../reading/fixtures/values-spaces.data
    options: [--all]
    json: true
    about: spaces around names and paths
  - name: values-deleted
    recording: ../reading/fixtures/values-deleted.data
    options: [--all]
    about: paths that end in " (deleted)"
  - name: values-deferred
    recording: ../reading/fixtures/values-deferred.data
    json: true
    about: user call chains that the kernel wrote after their samples
  - name: values-rel-loc
    recording: ../reading/fixtures/values-rel-loc.data
    json: true
    about: a tracepoint's __rel_loc string

  # Damage. With `cut`, the converter may also convert what is there, and warn.
  - name: damage-magic
    recording: ../reading/fixtures/damage-magic.data
    twin: ../reading/fixtures/records-basic.data
    about: a magic that no version has
  - name: damage-record-size-0
    recording: ../reading/fixtures/damage-record-size-0.data
    twin: ../reading/fixtures/records-basic.data
    json: true
    about: a record of size 0
  - name: damage-callchain-count
    recording: ../reading/fixtures/damage-callchain-count.data
    twin: ../reading/fixtures/records-basic.data
    json: true
    about: a call chain that is longer than its sample
  - name: damage-not-zstd
    recording: ../reading/fixtures/damage-not-zstd.data
    twin: ../reading/fixtures/framing-compressed.data
    about: a compressed record that is not zstd
  - name: damage-cut-in-record
    recording: ../reading/fixtures/damage-cut-in-record.data
    twin: ../reading/fixtures/records-basic.data
    cut: true
    json: true
    about: a file that ends inside a sample
  - name: damage-cut-thread-file
    recording: ../reading/fixtures/damage-cut-thread-file.data
    twin: ../reading/fixtures/framing-directory.data
    cut: true
    about: a directory, one of whose files ends inside a sample
