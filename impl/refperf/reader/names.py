"""What perf calls an event."""

from refperf.abi import EventType
from refperf.event_names import NAMED
from refperf.reader.attr import Attr, Event

# Of several aliases, perf shows the first.
_NAMES = {identity: name for name, identity in reversed(NAMED.items())}
_UNKNOWN = {
    EventType.HARDWARE: "unknown-hardware",
    EventType.SOFTWARE: "unknown-software",
    EventType.HW_CACHE: "invalid-cache",
}


def event_name(event: Event) -> bytes:
    """The name in the recording, or else the one that perf derives from the attribute."""
    if event.name:
        return event.name
    if event.attr["type"] == EventType.TRACEPOINT:
        return b"unknown tracepoint"
    if event.attr["type"] > EventType.BREAKPOINT:
        return b"unknown attr type: %d" % event.attr["type"]
    modifiers = _modifiers(event.attr)
    return (_base_name(event.attr) + (modifiers and f":{modifiers}")).encode()


def _base_name(attr: Attr) -> str:
    type, config = attr["type"], attr["config"]
    if type in _UNKNOWN:
        # On a hybrid machine, the high half of the config names the PMU.
        return _NAMES.get((type, config & 0xFFFFFFFF), _UNKNOWN[type])
    if type == EventType.RAW:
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
