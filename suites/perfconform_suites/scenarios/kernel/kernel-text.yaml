format: 1
summary: The kernel's map against /proc/kallsyms.
rules: [kernel.map]
sysctl: {kernel.kptr_restrict: 0}
record: -a
