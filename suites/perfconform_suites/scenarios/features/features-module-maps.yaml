format: 1
summary: With --buildid-mmap, the maps of the kernel and of each module have their own build id.
rules: [kernel.build-ids, kernel.modules]
modules: [dummy, nlmon]
record: -a --buildid-mmap
