format: 1
summary: SIGINT ends the recording, with everything up to the last moment in it.
rules: [recorder.finishes, recorder.status, live.complete]
before:
  - process: actor
record: -a
during:
  - rename: actor
    to: last-words
stop: SIGINT
