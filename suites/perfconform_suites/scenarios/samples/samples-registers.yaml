format: 1
summary: A sample holds the registers of its moment, and no weight or transaction that never was.
rules: [samples.registers, samples.nothing-invented]
before:
  - process: app
record: -p app -e page-faults -c 1 -d --user-regs --intr-regs=ax,sp,ip,r15 -W --transaction -m 256
during:
  - {touch: app, pages: 40}
  - {touch: app, pages: 20, in: kernel}
