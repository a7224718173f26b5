format: 1
summary: Each event of a group samples, and the file says which events form it.
rules: [events.groups, samples.count]
before:
  - process: app
record: -p app -e cpu-clock/period=20000000/ -e {page-faults:u,minor-faults:u} -c 1 -d
during:
  - {touch: app, pages: 50}
