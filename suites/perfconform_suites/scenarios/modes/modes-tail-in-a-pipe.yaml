format: 1
summary: Tasks may be described at the end of a pipe, but its events must be described first.
rules: [header.mode, synth.complete, samples.count]
before:
  - process: app
  - routines: app
record: -p app --tail-synthesize -e page-faults:u -c 1 -o -
during:
  - {touch: app, pages: 30}
