# Where a right recorder differs from real perf, and why. A difference in a thread for which perf
# itself breaks a required rule needs no entry. Any other breaks the rule perf.same-records.
# `message` is searched for in the finding; `versions`, `kernel` and `scenario` are perf's.
format: 1
differences:
  - message: '^workload: 1 synthesized (COMM|NAMESPACES) record; perf has 2'
    reason: perf synthesizes the workload twice.

  - message: 'synthesized .*; perf has \d+, with repeats$'
    reason: perf synthesizes the leader and its maps once for each thread in -t.

  - message: 'has filename ("//toolong"; expected "STAGE|"STAGE.*; expected "//toolong")'
    reason: The kernel writes //toolong from 4088 bytes on, and perf from another length.

  - message: 'has (filename "STAGE.*; expected "//anon"|flags 0x4000[12]; expected 0x[12]) as perf'
    reason: >-
      perf calls a file on hugetlbfs //anon, and gives anonymous huge pages no MAP_HUGETLB. The
      kernel keeps the path, and flags both.
