format: 1
summary: A sample holds the sizes of the pages of its code and of its data.
rules: [samples.address]
before:
  - process: app
record: -p app -e page-faults:u -e minor-faults:u -c 1 -d --data-page-size --code-page-size
during:
  - {touch: app, pages: 40}
