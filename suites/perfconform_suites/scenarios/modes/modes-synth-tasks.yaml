format: 1
summary: With --synth=task, threads are described and their maps are not.
rules: [synth.complete, synth.only]
before:
  - process: app
  - {thread: worker, in: app}
record: -a --synth=task
