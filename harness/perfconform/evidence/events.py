"""The events that a recorder is asked for, read from perf's spelling of `-e`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

HARDWARE, SOFTWARE, TRACEPOINT, BREAKPOINT = 0, 1, 2, 5
"""`perf_event_attr.type`"""

ADDRESSES = {"VARIABLE": 0x12_3401_0010, "INSTRUCTION": 0x12_3400_1044}
"""What a breakpoint can name: what a `write` step writes, and what a `call` step executes."""

_NAMES = {
    HARDWARE: (
        "cycles cpu-cycles",
        "instructions",
        "cache-references",
        "cache-misses",
        "branches branch-instructions",
        "branch-misses",
    ),
    SOFTWARE: (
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
    ),
}
"""By type, in the order of `config`. The first name of each is the one that the rules use."""

_NAMED = {
    name: (names.split()[0], type, config)
    for type, table in _NAMES.items()
    for config, names in enumerate(table)
    for name in names.split()
}
_MODIFIERS = r"(?P<modifiers>[ukhpPGHSDIWe]*)"
_BY_NAME = re.compile(rf"(?P<name>[a-z-]+)(?::|/(?P<terms>[^/]*)/|$){_MODIFIERS}")
_BY_ADDRESS = re.compile(
    rf"mem:(?P<address>0x[0-9a-fA-F]+|{'|'.join(ADDRESSES)})(?:/(?P<length>[1248]))?"
    rf"(?::(?P<access>[rwx]+))?(?::{_MODIFIERS})?"
)
_BY_SYSTEM = re.compile(rf"(?P<name>\w+:\w\w\w+)(?::{_MODIFIERS})?")
_NO_TRACEPOINT = re.compile(rf"mem:.*|\w+:{_MODIFIERS}")
_NAMED_ADDRESS = re.compile(rf"(?<=mem:)({'|'.join(ADDRESSES)})")
_TERM = re.compile(r"([\w-]+)=([^,]*)")
_ITEM = re.compile(r"\{([^}]*)\}(?::(\w*))?|(?:mem:[^,]*|(?:/[^/]*/|[^,])+)")


@dataclass(frozen=True)
class Event:
    text: str
    """As it was spelled."""
    name: str = ""
    type: int | None = None
    """None for an event that the rules do not know."""
    config: int = 0
    modifiers: str = ""
    """Its own, and those of its group."""
    terms: tuple[tuple[str, str], ...] = ()
    address: int = 0
    access: str = ""
    length: int = 0
    leader: int | None = None
    """In a group: the position of its first event."""
    position: int = 0
    filter: str = ""
    cgroup: str = ""

    def __str__(self) -> str:
        return self.text

    @property
    def is_clock(self) -> bool:
        return self.name in ("cpu-clock", "task-clock")

    @property
    def takes_samples(self) -> bool:
        """Under `:S` a group's leader samples, and reads the others."""
        is_read = "S" in self.modifiers and self.leader not in (None, self.position)
        return self.name != "dummy" and not is_read

    def counts_in(self, kernel: bool) -> bool:
        levels = set(self.modifiers) & set("ukh")
        return not levels or ("k" if kernel else "u") in levels


@lru_cache(maxsize=64)
def read_events(options: tuple[tuple[str, str], ...]) -> tuple[Event, ...]:
    """`--filter` is about the event before it. `-G` names each event's cgroup, or one for all."""
    events: list[Event] = []
    cgroups: list[str] = []
    for feature, value in options:
        if feature == "event":
            events += _list(value, len(events))
        elif feature == "filter" and events:
            events[-1] = replace(events[-1], filter=value)
        elif feature == "cgroup":
            cgroups += value.split(",")
    cgroups = cgroups * len(events) if len(cgroups) == 1 else cgroups + [""] * len(events)
    return tuple(
        replace(event, position=position, cgroup=cgroups[position])
        for position, event in enumerate(events)
    )


def with_addresses(text: str) -> str:
    """What a recorder is given for a scenario's `-e`."""
    return _NAMED_ADDRESS.sub(lambda name: hex(ADDRESSES[name[0]]), text)


def _list(text: str, position: int) -> Iterator[Event]:
    for item in _ITEM.finditer(text):
        if item[1] is None:
            events = [read_event(item[0])]
        else:
            events = [
                replace(member, modifiers=member.modifiers + (item[2] or ""), leader=position)
                for member in _list(item[1], position)
            ]
        position += len(events)
        yield from events


def read_event(text: str) -> Event:
    if (found := _BY_NAME.fullmatch(text)) and found["name"] in _NAMED:
        terms = tuple(_TERM.findall(found["terms"] or ""))
        return Event(text, *_NAMED[found["name"]], found["modifiers"], terms)
    if found := _BY_ADDRESS.fullmatch(text):
        return Event(
            text,
            "mem",
            BREAKPOINT,
            modifiers=found["modifiers"] or "",
            address=ADDRESSES.get(found["address"]) or int(found["address"], 16),
            access=found["access"] or "rw",
            length=int(found["length"] or 0),
        )
    found = _BY_SYSTEM.fullmatch(text)
    if found and not _NO_TRACEPOINT.fullmatch(text):
        return Event(text, found["name"], TRACEPOINT, modifiers=found["modifiers"] or "")
    return Event(text)
