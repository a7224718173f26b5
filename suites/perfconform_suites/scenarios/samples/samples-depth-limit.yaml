format: 1
summary: A depth limit keeps the innermost frames.
rules: [samples.call-chain]
before:
  - process: app
record: -p app -e page-faults:u -c 1 -d --call-graph fp,6
during:
  - {touch: app, pages: 10, through: [outer]}
  - {touch: app, pages: 10, through: [outer, middle, inner, outer, middle, inner]}
