format: 1
summary: A recursive chain of calls keeps each of its frames, up to the kernel's limit.
rules: [samples.call-chain]
before:
  - process: app
record: -p app -e page-faults -c 1 -d -g -m 256
during:
  - {touch: app, pages: 10, recursion: 90}
  - {touch: app, pages: 10, recursion: 300}
  - {touch: app, pages: 10, recursion: 300, in: kernel}
