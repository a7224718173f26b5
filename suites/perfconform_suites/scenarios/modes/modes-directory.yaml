format: 1
summary: Under --threads each CPU's records have a file of their own, and together they lack nothing.
rules: [modes.directory, samples.count, live.complete]
before:
  - process: app
record: -p app --threads -e page-faults:u -c 1 -d -g
during:
  - {pin: app, cpu: 0}
  - {touch: app, pages: 60}
  - {process: child, parent: app}
  - {pin: child, cpu: 1}
  - {touch: child, pages: 40}
  - {rename: child, to: renamed}
  - {pin: child, cpu: 0}
  - {touch: child, pages: 20}
  - exit: child
