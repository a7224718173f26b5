# What real perf gets wrong as a recorder. docs/perf-faults.md is written from this.
format: 1
# Debian forky's 7.2 was tried too, but not on the scenarios that need a VM.
tried_versions: ["5.10", "6.1", "6.12", "7.3"]
known_failures:
  - implementation: perf
    scenario: [census-workload, kernel-paranoid-minus-1, kernel-paranoid-0]
    rule: synth.once
    message: '"perf(-exec)?"\) has 2 synthesized (COMM|NAMESPACES) records'
    reason: >-
      perf forks the workload before it scans /proc, so the scan finds it; then it synthesizes the
      workload again.
    cause: >-
      `__cmd_record` in `builtin-record.c` synthesizes it just before letting it run, as it must
      when there is no scan. So under `-a` it has two COMM and two NAMESPACES records.

  - implementation: perf
    scenario: modes-tail-with-workload
    rule: synth.once
    message: '\("workload"\) has 2 synthesized COMM records'
    reason: With --tail-synthesize, perf describes its workload at the start, and again at the end.
    cause: >-
      `__cmd_record` in `builtin-record.c` synthesizes the workload before letting it run, whatever
      that flag says. Both COMM records have the time 0, and they give different names.
    elsewhere:
      - {given: [--tail-synthesize, a workload], message: has 2 synthesized (COMM|NAMESPACES)}
      - {given: [--overwrite, a workload], message: has 2 synthesized (COMM|NAMESPACES)}

  - implementation: perf
    scenario: census-two-tids
    rule: synth.once
    message: '\("server"\) has 2 synthesized (COMM|NAMESPACES) records|^process \d+ has 2 synthesized MMAP2'
    reason: With -t, perf synthesizes the leader and its maps once for each thread that is named.
    cause: >-
      `perf_event__synthesize_thread_map` adds the leader's COMM, NAMESPACES and maps for each
      thread whose leader is not in the list, and does not remember having done so.
    elsewhere:
      - {given: -t, message: has 2 synthesized}
      - {given: [-p, an exited leader], message: 'has \d+ synthesized'}

  - implementation: perf
    scenario: threads-die-while-attaching
    rule: recorder.finishes
    message: '^the recorder exited with status 255 and did not answer on its --control pipe$'
    reason: With -p, perf exits without a word if a thread dies before its scan has come to it.
    cause: >-
      `perf_event__synthesize_thread_map` takes a thread that it cannot read for an error.
    elsewhere:
      - {given: [mid-scan, exit later], message: status 255 and did not start its workload$}

  - implementation: perf
    scenario: names-like-status
    rule: [synth.fork, synth.comm, namespaces.match-proc]
    message: '\(tgid\): the (FORK|COMM|NAMESPACES) record at \w+ has pid 1; expected \d+$'
    reason: perf takes the first "Tgid:" in /proc/PID/status, which can be in the thread's name.
    cause: >-
      `perf_event__get_comm_ids` searches the text of `/proc/PID/status` instead of reading `comm`,
      and any process can choose its own name. A thread named `Tgid: 1` gets pid 1 in its FORK, COMM
      and NAMESPACES.
    elsewhere:
      # Its maps go to pid 1 too, and under -p perf describes that process as its leader.
      - given: "Tgid: 1 before"
        rule: &of-the-scan [synth.fork, synth.comm, synth.once, synth.spelling, maps.complete,
                            maps.match-proc, namespaces.match-proc, records.as-asked, replay.maps]
        message: .
      - {given: ["Tgid: 1 later", mid-scan], rule: *of-the-scan, message: .}
      - {given: ["Tgid: 1 later", --tail-synthesize], rule: *of-the-scan, message: .}
      - {given: ["Tgid: 1 later", --overwrite], rule: *of-the-scan, message: .}
      - {given: ["Tgid: 1", --switch-output], rule: modes.switched-files, message: read alone}

  - implementation: perf
    scenario: names-empty
    rule: synth.comm
    message: 'has comm "Umask:\\t\d+"; expected ""$'
    reason: perf skips all white space after "Name:", so an empty name becomes the next line.
    cause: >-
      `perf_event__get_comm_ids` skips the end of the line too, and the name becomes `Umask:\t0022`,
      or whatever the mask is.
    elsewhere:
      - message: 'has comm "(Umask|State):'
      - {rule: modes.switched-files, message: 'lacks the name ""'}

  - implementation: perf
    scenario: names-spaces
    rule: synth.comm
    message: '\(leading\): .* has comm "leading"; expected " +leading"$'
    reason: perf skips all white space after "Name:", the name's own included.
    cause: >-
      The same skip in `perf_event__get_comm_ids` drops leading spaces.
    elsewhere:
      - message: 'has comm "(\w+)"; expected .*" +\1"'
      - {rule: modes.switched-files, message: 'lacks the name " '}

  - implementation: perf
    scenario: names-newline
    rule: synth.comm
    message: 'has comm "(\w*)\\\\n(\w*)"; expected "\1\\n\2"$'
    reason: &escapes perf keeps the escapes with which /proc/PID/status shows a newline or a backslash.
    cause: >-
      `perf_event__get_comm_ids` does not undo them: a newline stays `\n`, and a backslash stays
      doubled.
    elsewhere:
      - message: 'has comm "(\w*)\\\\n(\w*)"; expected .*"\1\\n\2"'
      - message: 'has comm "(\w*)\\\\\\\\(\w*)"; expected .*"\1\\\\\2"'
      - {rule: modes.switched-files, message: 'lacks the name "\w*\\[n\\]'}

  - implementation: perf
    scenario: names-backslash
    rule: synth.comm
    message: 'has comm "(\w*)\\\\\\\\(\w*)"; expected "\1\\\\\2"$'
    reason: *escapes

  - implementation: perf
    scenario: threads-exited-leader
    rule: maps.complete
    message: \(leader\) has no record for any of its
    reason: perf reads only the leader's maps file, which is empty once the leader has exited.
    cause: >-
      `perf_event__synthesize_mmap_events` opens no other thread's, so the process has no maps.
    elsewhere:
      - {given: an exited leader, message: has no record for any of its}
      - {given: an exited leader, rule: modes.switched-files, message: lacks a map of its code}
      - {given: an exited leader, rule: replay.maps, message: a reader has no file at}

  - implementation: perf
    scenario: maps-upgraded-library
    rule: maps.build-id
    message: 'has no build id, though its deleted file has$'
    reason: perf opens a mapped file by its path, so one that has been deleted gets no build id.
    cause: >-
      `perf_record_mmap2__read_build_id` does not try `/proc/PID/map_files`. The kernel's own
      record of such a map has the id.

  - implementation: perf
    scenario: maps-newline
    rule: maps.match-proc
    message: 'has filename ".*/two\\\\012lines\.so"; expected ".*/two\\nlines\.so"$'
    reason: perf keeps the \012 with which /proc/PID/maps shows a newline in a path.
    cause: >-
      `read_proc_maps_line` copies the path as /proc escapes it, where the kernel's own record has
      the newline.
    elsewhere:
      - message: 'has filename ".*\\\\012'

  - implementation: perf
    versions: "<7.3"
    architecture: x86_64
    scenario: maps-not-ascii
    rule: maps.complete
    message: 'has no record of its map at \w+, ".*([^ -~]|\\x[89a-f])'
    reason: perf synthesizes no map whose path has a byte above 127, such as that of an umlaut.
    cause: >-
      `io__get_char` in `tools/lib/api/io.h` returns a `char`, which is signed on x86. So
      `read_proc_maps_line` takes that byte for the end of the file, and drops the line.

  - implementation: perf
    versions: "<7.3"
    scenario: maps-long-path
    rule: maps.match-proc
    message: 'has filename "/.*" \(409\d bytes\); expected "//toolong"$'
    reason: perf cuts a path longer than PATH_MAX, and so names a file that does not exist.
    cause: >-
      `read_proc_maps_line` stops when its buffer is full. The kernel writes `//toolong`.

  - implementation: perf
    versions: ">=7.3"
    scenario: maps-long-path
    rule: maps.match-proc
    message: 'has filename "//toolong"; expected ".*/near\.so" \(4087 bytes\)$'
    reason: perf takes the trailer's room from the path, and so drops paths that the kernel keeps.
    cause: >-
      The sample-id trailer shares the path's buffer, so a path of 4087 bytes becomes `//toolong`.
    elsewhere:
      - message: 'has filename "//toolong"; expected .* \(40[5-8]\d bytes\)$'

  - implementation: perf
    versions: "<7.3"
    scenario: [maps-timeout, config-applied]
    rule: maps.timeout
    # The agent's MALLOC_PERTURB_ fills new memory with 0x87, to which perf adds the flag.
    # 7.2 also adds that of a build id, 0x4000.
    message: 'the MMAP2 record at \w+ has header\.misc 0x7(\|PROC_MAP_PARSE_TIMEOUT(\|MMAP_BUILD_ID)?)\|0x8780; expected USER\1$'
    reason: &unset-misc When the time runs out at a process's first map, perf leaves header.misc unset.
    cause: >-
      The jump on `--proc-map-timeout` passes over the line that sets `misc`, and the flag is then
      added to heap garbage: a wrong CPU mode, or a build id that is not there.

  - implementation: perf
    versions: "<7.3"
    scenario: [maps-timeout, config-applied]
    rule: record.cpumode
    message: '^MMAP2 record at \w+ has CPU mode 7$'
    reason: *unset-misc

  - implementation: perf
    scenario: [file-pipe, events-filter, features-pipe, modes-tail-in-a-pipe]
    rule: record.aligned
    message: '^HEADER_FEATURE record at \w+ has size \d+, which leaves the records after it unaligned'
    reason: perf does not pad HEADER_FEATURE records to a multiple of 8 bytes.
    cause: >-
      `perf_event__synthesize_features` leaves them as they come, so later records are unaligned.

  - implementation: perf
    versions: "<6.1"
    scenario: events-filter
    rule: record.aligned
    message: '^HEADER_TRACING_DATA record at \w+ has size 12, which leaves the records after it unaligned'
    reason: perf's HEADER_TRACING_DATA record has 12 bytes, which is no multiple of 8.
    cause: "`struct perf_record_header_tracing_data` had no padding after its size."

  - implementation: perf
    versions: "<7.3"
    scenario: [kernel-modules, features-module-maps, features-module-table]
    rule: string.padding
    # A message shows only the start of a long path.
    message: '^MMAP2? record at \w+ has stale bytes after "(.*\.ko(\.\w+)?"|(/usr)?/lib/modules/.*"\.\.\.)$'
    reason: perf reuses one buffer for every module, and does not clear the padding.
    cause: >-
      In `perf_event__synthesize_modules`, the end of an earlier name stays after a shorter one.

  - implementation: perf
    versions: "<6.1"
    scenario: threads-die-in-scan
    rule: scan.siblings-survive
    message: \(last\) has no records, since victim died during the scan$
    reason: &gives-up perf gives up on a process at the first of its threads that it cannot read.
    cause: >-
      `__event__synthesize_thread` leaves its loop, so the threads after one that died during the
      scan get no records.
    elsewhere:
      - {given: [mid-scan, thread, exit later], message: has no records}
      - {given: [mid-scan, thread, exit later], rule: synth.complete, message: has no synthesized}

  - implementation: perf
    versions: "<6.1"
    scenario: threads-die-in-scan
    rule: synth.complete
    message: \(last\) has no synthesized FORK and no NAMESPACES and no COMM record$
    reason: *gives-up

  - implementation: perf
    versions: ">=7.2"
    scenario: [features-file, features-pipe]
    rule: features.command
    message: '^the CMDLINE feature has "\S*/perf[^/ ]*"; expected "\S+ record '
    reason: perf record does not hand its arguments to the session, so CMDLINE has the program alone.
    cause: >-
      `write_cmdline` in `util/header.c` takes them from the session's own `perf_env`, for which
      `builtin-record.c` never calls `perf_env__set_cmdline`.

  - implementation: perf
    scenario: events-leaderless-bpf
    rule: [bpf.events, bpf.features]
    message: &no-resident 'resident, on loading has no \w+ record, synthesized$|has no entry for resident;'
    reason: &no-side-band perf describes no BPF program if it attaches to a process whose leader has exited.
    cause: >-
      `evlist__start_sb_thread` gives up at the thread that it cannot open, and
      `record__setup_sb_evlist` then turns BPF records off without a word.
    elsewhere:
      - given: [-p, an exited leader, bpf]
        rule: [bpf.events, bpf.features, bpf.symbols]
        message: 'record, synthesized$|has no entry for'

  - implementation: perf
    versions: ">=6.12"
    scenario: events-leaderless-bpf
    rule: bpf.symbols
    message: *no-resident
    reason: *no-side-band

  - implementation: perf
    scenario: features-binary-like-module
    rule: build-ids.true
    message: '^the build-id entry of "/.*/\[\w+\]" has CPU mode 1; expected 2$'
    reason: perf lists a program whose name starts with "[" as a part of the kernel.
    cause: >-
      `machine__write_buildid_table` in `util/build-id.c` asks `is_kernel_module`, which goes by the
      last part of the path alone.

  - implementation: perf
    versions: "<6.7"
    scenario: modes-tracked-elsewhere
    rule: live.complete
    message: '\(wanderer\) has 0 (FORK|NAMESPACES|COMM|MMAP2) records( for \w+)? from the kernel'
    reason: &one-cpu With -C, perf hears of forks, names and maps only on the CPUs that it samples.
    cause: >-
      Tracking is opened on those alone, so a task that is born or maps code on another has samples
      with no name and no file. `record__config_tracking_events` in `builtin-record.c` opens it on all
      since commit 74b4f3ecdf64, which was merged for 6.7.
    elsewhere:
      - {given: -C, message: 'has \d+ \w+ records?( for \w+)? from the kernel'}
      - given: -C
        rule: [replay.names, replay.maps, replay.namespaces]
        message: ', a reader has'
      # Where records are alike, as those of two execs can be, one is taken for another that is missing.
      - {given: [-C, pin], rule: [live.sample-id, live.timing], message: 'has sample_id\.(cpu|time) '}
      - {given: [-C, mid-scan], rule: scan.newborn-known, message: no record describes it}
      - {given: -C, rule: lost.accounted, message: 'are missing, and LOST records count 0$'}
      - {given: -C, rule: modes.switched-files, message: 'read alone, \S+ lacks'}

  - implementation: perf
    versions: "<6.7"
    scenario: modes-tracked-elsewhere
    rule: [replay.names, replay.maps, replay.namespaces]
    message: '\(wanderer\): at the SAMPLE record at \w+, a reader has no (name|namespaces|file at)'
    reason: *one-cpu

  - implementation: perf
    versions: ">=6.7"
    scenario: modes-threads-on-one-cpu
    rule: recorder.finishes
    message: '^the recorder exited with status 0 and did not answer on its --control pipe$'
    reason: With --threads and a -C that leaves out CPU 0, perf ends the recording when it first wakes.
    cause: >-
      The main thread of `__cmd_record` gets the ring of CPU 0, which has only the tracking event.
      `fdarray__filter` does not count that one, and so it seems that every event has ended.
    elsewhere:
      - {given: [-C, --threads], rule: "*", message: .}

  - implementation: perf
    scenario: modes-switched-child
    rule: modes.switched-files
    message: '\(child\), on touch: read alone, \S+ lacks a map of its code'
    reason: After --switch-output under -p, a child of an earlier file has samples with no name or file.
    cause: >-
      `record__switch_output` in `builtin-record.c` synthesizes the threads that perf attached to
      again, and not the children that have inherited their events since.
    elsewhere:
      - {given: [-p, process later], message: 'read alone, \S+ lacks'}

  - implementation: perf
    scenario: modes-born-while-disabled
    rule: modes.switched-files
    message: '\(late\), on write: read alone, \S+ lacks (the name "late"|a map of its code)'
    reason: A process that is born between the commands disable and enable has samples with no name or file.
    cause: >-
      `evlist__ctlfd_enable` in `util/evlist.c` disables every event, the one that tracks tasks too,
      and nothing is synthesized when they are enabled again.
    elsewhere:
      - {given: [--switch-output, disable], message: 'read alone, \S+ lacks'}

  - implementation: perf
    scenario: modes-switched-compressed
    rule: compressed.stream
    message: '^perf\.data\.\d+: COMPRESSED2? record at \w+ cannot be decompressed, nor any after it$'
    reason: &one-stream With -z, no file of --switch-output but the first can be read, by perf either.
    cause: >-
      `record__switch_output` in `builtin-record.c` does not start a new zstd stream, so each later
      file begins in the middle of a frame.
    elsewhere:
      - {given: [-z, --switch-output, control], rule: "*", message: .}

  - implementation: perf
    scenario: modes-switched-compressed
    rule: samples.count
    message: '\(app\) has 100 samples of page-faults:u; expected 200,'
    reason: *one-stream

  - implementation: perf
    scenario: modes-switched-compressed
    rule: features.compression
    message: '^the COMPRESSED feature has ratio 0;'
    reason: With -z, every file of --switch-output but the last gives its ratio as 0.
    cause: "`__cmd_record` in `builtin-record.c` works the ratio out only when it ends."

  - implementation: perf
    scenario: modes-tail-in-a-pipe
    rule: attr.present
    message: '^SAMPLE record at \w+ has no attribute before it to give its layout$'
    reason: &late-attributes With --tail-synthesize and -o -, perf writes a pipe that it cannot read itself.
    cause: >-
      `record__synthesize` in `builtin-record.c` also writes a pipe's attributes and features, so
      the flag puts those after the samples too.
    elsewhere:
      - {given: [-o -, --tail-synthesize], rule: "*", message: .}
      - {given: [-o -, --overwrite], rule: "*", message: .}

  - implementation: perf
    scenario: modes-tail-in-a-pipe
    rule: samples.count
    message: '\(app\) has 0 samples of page-faults:u; expected 30,'
    reason: *late-attributes

  - implementation: perf
    scenario: [samples-ring-wraps, "*"]
    rule: [samples.read-once, live.once]
    message: ', (of an earlier round|a round later), as after a race$'
    intermittent: true
    reason: >-
      perf can write a record twice, if it arrives just as perf starts to read the ring buffer.
      It is a race, which may take dozens of runs on busy cores. It has been seen with perf 5.10 and 6.1.
    cause: >-
      `perf_mmap__push` in `util/mmap.c` reads the ring's head, and `perf_mmap__read_init` reads it
      again. It writes up to the second value, and starts from the first the next time.

  - implementation: perf
    scenario: threads-any-workers
    rule: namespaces.filled
    message: '^perf-[23]\.data: NAMESPACES record at \w+ for thread \d+: the \w+ slot is empty$'
    intermittent: true
    reason: >-
      With several synthesis workers, perf can describe one that is ending, with only some of its
      namespaces. It is a rare race, and has been seen with perf 6.1.
    cause: >-
      `perf_event__get_ns_link_info` in `util/synthetic-events.c` leaves a slot empty if its link in
      /proc is gone.
