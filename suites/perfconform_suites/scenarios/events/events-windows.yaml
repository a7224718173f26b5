format: 1
summary: Only the events between `enable` and `disable` have samples.
rules: [samples.count]
before:
  - process: app
  - routines: app
record: -p app -e page-faults:u -c 1 -d -D -1
during:
  - {touch: app, pages: 10}
  - control: enable
  - {touch: app, pages: 20}
  - control: disable
  - {touch: app, pages: 30}
  - control: enable
  - {touch: app, pages: 40}
