format: 1
summary: A child that was born in one file of --switch-output is described again in the next.
rules: [modes.switched-files]
before:
  - process: app
  - routines: app
record: -p app --switch-output -e page-faults:u -c 1
during:
  - {process: child, parent: app}
  - control: switch-output
  - {touch: app, pages: 10}
  - {touch: child, pages: 20}
