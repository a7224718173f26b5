# What `perfconform converters` asks of a converter. ci/conversion/ makes the recordings.
format: 1
scenarios:
  - name: samples
    recording: callchains.data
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
    about: two events, with weight, data source and transaction after registers and a user stack
  - name: group-read
    recording: group.data
    about: samples that read a group, and make one event for each counter that changed
  - name: same-name
    recording: same-name.data
    about: two events with one name
  - name: tracepoints
    recording: tracepoints.data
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
    about: names and paths with quotes, backslashes and newlines, and an empty name
  - name: names-not-ascii
    recording: not-ascii.data
    options: [--all]
    about: names and paths in UTF-8, and with bytes that are not UTF-8
  - name: bpf-output
    recording: bpf-output.data
    about: what a BPF program wrote, in 51 sizes
  - name: overwrite
    recording: overwrite.data
    options: [--all]
    about: ring buffers that were written backwards, so the newest sample comes first
  - name: zstd
    recording: zstd.data
    options: [--all]
    about: compressed records
  - name: directory
    recording: threads.data
    options: [--all]
    about: the directory that perf record --threads writes
  - name: pipe
    recording: pipe.data
    options: [--all]
    about: pipe mode, where attributes, features and tracing data come as records

  # Reader fixtures, for what the recordings lack: threads, hardware counters, another byte order.
  - name: threads
    recording: ../reading/fixtures/records-wide-values.data
    options: [--all]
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
    about: a recording in the other byte order
