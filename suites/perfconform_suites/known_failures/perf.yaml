# What real perf gets wrong as a recorder. docs/perf-faults.md explains each entry.
format: 1
known_failures:
  - implementation: perf
    scenario: [census-workload, kernel-paranoid-minus-1, kernel-paranoid-0]
    rule: synth.once
    message: '"perf(-exec)?"\) has 2 synthesized (COMM|NAMESPACES) records'
    reason: >-
      perf forks the workload before it scans /proc, so the scan finds it; then it synthesizes the
      workload again.

  - implementation: perf
    scenario: census-two-tids
    rule: synth.once
    message: has 2 synthesized (COMM|NAMESPACES|MMAP2) records
    reason: With -t, perf synthesizes the leader and its maps once for each thread that is named.

  - implementation: perf
    scenario: names-like-status
    rule: [synth.fork, synth.comm, namespaces.match-proc]
    message: '\(tgid\): .* has pid 1;'
    reason: perf takes the first "Tgid:" in /proc/PID/status, which can be in the thread's name.

  - implementation: perf
    scenario: names-empty
    rule: synth.comm
    message: 'has comm "Umask:'
    reason: perf skips all white space after "Name:", so an empty name becomes the next line.

  - implementation: perf
    scenario: names-spaces
    rule: synth.comm
    message: has comm "leading";
    reason: perf skips all white space after "Name:", the name's own included.

  - implementation: perf
    scenario: [names-newline, names-backslash]
    rule: synth.comm
    message: \((broken|ending|slanted|mimic)\).* has comm
    reason: perf keeps the escapes with which /proc/PID/status shows a newline or a backslash.

  - implementation: perf
    scenario: threads-exited-leader
    rule: maps.complete
    message: \(leader\) has no record for any of its
    reason: perf reads only the leader's maps file, which is empty once the leader has exited.

  - implementation: perf
    scenario: maps-newline
    rule: maps.match-proc
    message: has filename .*two\\\\012lines
    reason: perf keeps the \012 with which /proc/PID/maps shows a newline in a path.

  - implementation: perf
    versions: "<7.3"
    scenario: maps-long-path
    rule: maps.match-proc
    message: expected "//toolong"
    reason: perf cuts a path longer than PATH_MAX, and so names a file that does not exist.

  - implementation: perf
    versions: ">=7.3"
    scenario: maps-long-path
    rule: maps.match-proc
    message: has filename "//toolong"; expected .*near\.so
    reason: perf takes the trailer's room from the path, and so drops paths that the kernel keeps.

  - implementation: perf
    versions: "<7.3"
    scenario: [maps-timeout, config-applied]
    rule: [maps.timeout, record.cpumode]
    message: header.misc|CPU mode
    reason: When the time runs out at a process's first map, perf leaves header.misc unset.

  - implementation: perf
    scenario: file-pipe
    rule: record.aligned
    message: HEADER_FEATURE
    reason: perf does not pad HEADER_FEATURE records to a multiple of 8 bytes.

  - implementation: perf
    versions: "<7.3"
    scenario: kernel-modules
    rule: string.padding
    message: stale bytes after .*\.ko
    reason: perf reuses one buffer for every module, and does not clear the padding.

  - implementation: perf
    versions: "<6.1"
    scenario: threads-die-in-scan
    rule: [scan.siblings-survive, synth.complete]
    message: \(last\) has no
    reason: perf gives up on a process at the first of its threads that it cannot read.
