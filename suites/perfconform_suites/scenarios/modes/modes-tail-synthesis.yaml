format: 1
summary: Tasks that are described at the end are described in full, and their samples are all there.
rules: [synth.complete, maps.complete, samples.count]
before:
  - process: app
  - {thread: worker, in: app}
  - routines: app
record: -p app --tail-synthesize -e page-faults:u -c 1
during:
  - {touch: worker, pages: 30}
