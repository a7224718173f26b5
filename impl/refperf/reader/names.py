"""What perf calls an event."""

from refperf.reader.attr import Attr, Event

TYPE_HARDWARE, TYPE_SOFTWARE, TYPE_TRACEPOINT, TYPE_HW_CACHE, TYPE_RAW, TYPE_BREAKPOINT = range(6)

_HARDWARE = (
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
)
_SOFTWARE = (
    "cpu-clock",
    "task-clock",
    "page-faults",
    "context-switches",
    "cpu-migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "dummy",
    "bpf-output",
    "cgroup-switches",
)
_CACHES = "L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"
_CACHE_OPERATIONS = (
    ("loads", "load-misses"),
    ("stores", "store-misses"),
    ("prefetches", "prefetch-misses"),
)


def event_name(event: Event) -> bytes:
    """The name in the recording, or else the one that perf derives from the attribute."""
    if event.name:
        return event.name
    if event.attr["type"] == TYPE_TRACEPOINT:
        return b"unknown tracepoint"
    if event.attr["type"] > TYPE_BREAKPOINT:
        return b"unknown attr type: %d" % event.attr["type"]
    modifiers = _modifiers(event.attr)
    return (_base_name(event.attr) + (modifiers and f":{modifiers}")).encode()


def _base_name(attr: Attr) -> str:
    type, config = attr["type"], attr["config"]
    if type == TYPE_HARDWARE:
        config &= 0xFFFFFFFF
        return _HARDWARE[config] if config < len(_HARDWARE) else "unknown-hardware"
    if type == TYPE_SOFTWARE:
        return _SOFTWARE[config] if config < len(_SOFTWARE) else "unknown-software"
    if type == TYPE_HW_CACHE:
        cache, operation, result = config.to_bytes(8, "little")[:3]
        try:
            return f"{_CACHES[cache]}-{_CACHE_OPERATIONS[operation][result]}"
        except IndexError:
            return "invalid-cache"
    if type == TYPE_RAW:
        return f"raw {config:#x}"
    access = "".join(letter for bit, letter in enumerate("rwx") if attr["bp_type"] >> bit & 1)
    return f"mem:{attr['config1']:#x}:{access}"


def _modifiers(attr: Attr) -> str:
    def included(**letters: str) -> str:
        return "".join(letter for mode, letter in letters.items() if not attr[f"exclude_{mode}"])

    some_excluded = attr["exclude_kernel"] or attr["exclude_user"] or attr["exclude_hv"]
    modifiers = included(kernel="k", user="u", hv="h") if some_excluded else ""
    modifiers += "p" * attr["precise_ip"]
    guest_excluded_by_default = bool(some_excluded or attr["precise_ip"])
    if attr["exclude_host"] or attr["exclude_guest"] == guest_excluded_by_default:
        modifiers += included(host="H", guest="G")
    return modifiers
