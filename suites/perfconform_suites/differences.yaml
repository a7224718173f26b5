# Where a right recorder differs from real perf, and why. Any other difference breaks the rule
# perf.same-records. `versions` is perf's, and `message` is searched for in the finding.
format: 1
differences:
  - message: '^workload: 1 synthesized (COMM|NAMESPACES) record; perf has 2$'
    reason: perf synthesizes the workload twice.

  - scenario: census-two-tids
    message: '^server.*: (1 synthesized \w+ record; perf has 2|2 synthesized MMAP2 records; perf has 4)$'
    reason: perf synthesizes the leader and its maps once for each thread in -t.

  - scenario: [names-empty, names-spaces, names-newline, names-backslash]
    message: '^(nameless|leading|broken|ending|slanted|mimic): the COMM record .* has comm '
    reason: perf misreads these names from /proc/PID/status.

  - scenario: names-like-status
    message: '^tgid: .* has (pid|ppid|ptid) leader;'
    reason: perf takes the process id from a name that looks like a line of /proc/PID/status.

  - scenario: threads-exited-leader
    message: '^leader, .* synthesized MMAP2 records?; perf has 0$'
    reason: perf writes no maps for a process whose leader has exited.

  - scenario: maps-newline
    message: '^mapper, map 1: .* has filename '
    reason: perf keeps the escape that /proc/PID/maps puts for a newline.

  - scenario: maps-long-path
    message: '^mapper, map [34]: .* has filename "//toolong"'
    reason: The kernel writes //toolong from 4088 bytes on, and perf writes as much as fits.

  - scenario: maps-huge-pages
    message: '^mapper, map [12]: .* has (filename|flags) '
    reason: >-
      perf calls a file on hugetlbfs //anon, and gives anonymous huge pages no MAP_HUGETLB. The
      kernel keeps the path, and flags both.

  - scenario: [maps-timeout, config-applied]
    message: '^(mapper|subject), .*(has (len|pgoff|prot|header.misc) |MMAP2 records?; perf has \d)'
    reason: The map at which the time runs out is the recorder's choice.
