"""The names that -e takes, and the type and config that each stands for."""

from refperf.abi import EventType

# In the order of their config numbers; aliases share a line.
_HARDWARE = (
    "cycles cpu-cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches branch-instructions",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend idle-cycles-frontend",
    "stalled-cycles-backend idle-cycles-backend",
    "ref-cycles",
)
_SOFTWARE = (
    "cpu-clock",
    "task-clock",
    "page-faults faults",
    "context-switches cs",
    "cpu-migrations migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "dummy",
    "bpf-output",
    "cgroup-switches",
)
_CACHES = ("L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node")
_CACHE_OPERATIONS = (
    ("loads", "load-misses"),
    ("stores", "store-misses"),
    ("prefetches", "prefetch-misses"),
)

NAMED = {
    name: (kind, config)
    for kind, table in ((EventType.HARDWARE, _HARDWARE), (EventType.SOFTWARE, _SOFTWARE))
    for config, aliases in enumerate(table)
    for name in aliases.split()
} | {
    f"{cache}-{name}": (EventType.HW_CACHE, level | operation << 8 | missed << 16)
    for level, cache in enumerate(_CACHES)
    for operation, names in enumerate(_CACHE_OPERATIONS)
    for missed, name in enumerate(names)
}


def look_up(name: str) -> tuple[int, int] | None:
    """The type and config of a named event, or of a raw one such as r1a8."""
    digits = name[1:]
    if name[:1] == "r" and 0 < len(digits) <= 16 and not digits.strip("0123456789abcdefABCDEF"):
        return EventType.RAW, int(digits, 16)
    return NAMED.get(name)
