format: 1
summary: Each file of --switch-output has the samples of its time, and can be read alone.
rules: [modes.switched-files, samples.count]
before:
  - process: app
record: -a --switch-output -e mem:VARIABLE:w:u -c 1
during:
  - {write: app, times: 10}
  - {process: child, parent: app}
  - control: switch-output
  - {write: child, times: 20}
  - {rename: app, to: renamed}
  - control: switch-output
  - {write: app, times: 30}
