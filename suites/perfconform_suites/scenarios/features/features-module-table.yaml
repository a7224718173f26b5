format: 1
summary: With --buildid-all, the kernel and each module have their own build id.
rules: [build-ids.true, build-ids.complete]
modules: [dummy, nlmon]
record: -a --buildid-all
without: [-B]
