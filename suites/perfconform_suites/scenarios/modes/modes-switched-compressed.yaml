format: 1
summary: Each file of --switch-output is compressed by itself, so that it can be read alone.
rules: [features.compression]
before:
  - process: app
  - routines: app
record: -p app --switch-output -z -e page-faults:u -c 1
during:
  - {touch: app, pages: 100}
  - control: switch-output
  - {touch: app, pages: 100}
