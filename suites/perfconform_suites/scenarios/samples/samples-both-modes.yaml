format: 1
summary: A page fault in the kernel has the kernel's mode, and its frames above the user's.
rules: [samples.count, samples.place, samples.call-chain]
before:
  - process: app
record: -p app -e page-faults -c 1 -d -g
during:
  - {touch: app, pages: 50}
  - {touch: app, pages: 60, in: kernel}
