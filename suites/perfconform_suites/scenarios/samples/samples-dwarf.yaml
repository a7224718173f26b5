format: 1
summary: For DWARF unwinding, a sample holds the registers and the stack, whole or cut at the size asked for.
rules: [samples.stack-dump, samples.registers, samples.count]
before:
  - process: app
  - routines: app
record: -p app -e mem:VARIABLE:w:u -c 1 --call-graph dwarf -m 256
during:
  - {write: app, times: 10}
  - {write: app, times: 10, recursion: 200}
