format: 1
summary: Samples that straddle the end of a small ring buffer are whole, and none is dropped.
rules: [samples.count, samples.call-chain]
before:
  - process: app
  - {pin: app, cpu: 0}
  - routines: app
record: -p app -e mem:VARIABLE:w:u -c 1 -g -m 2
during:
  # Each burst fills most of the ring. By its third answer, a recorder has emptied it.
  - {write: app, times: 70}
  - control: enable
  - control: enable
  - control: enable
  - {write: app, times: 75, through: [outer, inner]}
  - control: enable
  - control: enable
  - control: enable
  - {write: app, times: 40, recursion: 10}
