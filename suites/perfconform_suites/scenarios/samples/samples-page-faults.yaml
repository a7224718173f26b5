format: 1
summary: Each page fault of a leader, a thread and a forked child has one sample, with its chain of calls.
rules: [samples.count, samples.place, samples.time, samples.address, samples.call-chain, samples.consistent]
before:
  - process: leader
  - {thread: worker, in: leader}
  - routines: leader
record: -p leader -e page-faults:u -c 1 -d -g --sample-cpu
during:
  - {touch: leader, pages: 100}
  - {touch: worker, pages: 70, through: [inner, outer]}
  - {process: child, parent: leader}
  - {touch: child, pages: 50, through: middle}
  - {thread: newborn, in: child}
  - {touch: newborn, pages: 30, through: []}
  - exit: newborn
