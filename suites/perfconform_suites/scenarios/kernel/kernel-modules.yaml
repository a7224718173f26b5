format: 1
summary: Loaded modules against /proc/modules.
rules: [kernel.modules]
modules: [dummy, nlmon]
record: -a
