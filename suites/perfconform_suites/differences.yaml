# Where a right recorder differs from real perf, and why. No entry is needed for a record that perf
# lacks, nor where perf's own breaks a required rule. Any other difference breaks perf.same-records.
#
# Each key but `reason` is a regular expression that must match the whole of:
#   role, record  whose records differ, and their type
#   origin        synthesized or kernel
#   map           huge or long-path, if a step made such a map in this process or before its fork
#   choice        how the flags choose tasks: cpu-wide, tid, pid or workload
#   field         the field; or count, or repeats if perf's surplus records are copies
#   ours, perf    the two values
format: 1
differences:
  - {role: workload, choice: cpu-wide|workload, origin: synthesized, record: COMM|NAMESPACES,
     field: count|repeats, ours: "1", perf: "2", reason: perf synthesizes the workload twice.}

  - {choice: tid|pid, origin: synthesized, record: COMM|NAMESPACES|MMAP2, field: repeats,
     reason: perf synthesizes the leader and its maps once for each task in -t or -p.}

  - {map: long-path, origin: synthesized, field: filename, ours: '"//toolong"', perf: '"STAGE/.*',
     reason: &too-long "The kernel writes //toolong from 4088 bytes on, and perf from another length."}
  - {map: long-path, origin: synthesized, field: filename, ours: '"STAGE/.*', perf: '"//toolong"',
     reason: *too-long}

  - {map: huge, origin: synthesized, field: filename, ours: '"STAGE/.*', perf: '"//anon"',
     reason: "perf calls a file on hugetlbfs //anon. The kernel keeps the path."}
  - {map: huge, origin: synthesized, field: flags, ours: "0x4000[12]", perf: "0x[12]",
     reason: "perf gives anonymous huge pages no MAP_HUGETLB. The kernel does."}
