format: 1
summary: A program whose name is in brackets, as a module's is, has a build id of user mode.
rules: [build-ids.true]
before:
  - process: app
  - {exec: app, name: "[app]"}
record: -p app --buildid-all
without: [-B]
