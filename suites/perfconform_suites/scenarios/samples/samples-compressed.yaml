format: 1
summary: Under -z, thousands of samples are all there, and all right.
rules: [header.storage, samples.count, samples.address, samples.call-chain]
before:
  - process: app
  - {thread: worker, in: app}
record: -p app -e page-faults:u -c 1 -d -g -z -m 256
during:
  - {touch: worker, pages: 2500}
