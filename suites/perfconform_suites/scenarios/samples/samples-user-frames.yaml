format: 1
summary: With --user-callchains, a sample in the kernel has only the user's frames.
rules: [samples.call-chain]
before:
  - process: app
record: -p app -e page-faults -c 1 -d -g --user-callchains
during:
  - {touch: app, pages: 20, in: kernel}
