format: 1
summary: A breakpoint on a variable and one on an instruction each have their own samples.
rules: [samples.count, samples.place, samples.address, samples.call-chain, events.names]
before:
  - process: app
  - {thread: worker, in: app}
  - process: unchosen
record: -p app -e mem:VARIABLE/4:w:u -e mem:INSTRUCTION:x:u -c 1 -d -g
during:
  - {write: app, times: 100}
  - {call: worker, times: 60, through: [outer, inner]}
  - {write: unchosen, times: 20}
  - {write: worker, times: 30}
