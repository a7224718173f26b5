"""Which fields `script` prints for an event: perf's defaults, and what `-F` makes of them."""

from argparse import ArgumentTypeError
from collections.abc import Sequence
from typing import NamedTuple

from refperf.abi import EventType, SampleType
from refperf.errors import UsageError
from refperf.reader import Event, event_name
from refperf.text import printable

_NEEDS: dict[str, int] = {
    "comm": 0,
    "pid": SampleType.TID,
    "tid": SampleType.TID,
    "cpu": SampleType.CPU,
    "misc": 0,
    "time": SampleType.TIME,
    "period": 0,
    "event": 0,
    "trace": 0,
    "addr": SampleType.ADDR,
    "data_src": SampleType.DATA_SRC,
    "weight": SampleType.WEIGHT | SampleType.WEIGHT_STRUCT,
    "ip": SampleType.IP,
    "sym": 0,
    "symoff": 0,
    "dso": 0,
    "brstack": SampleType.BRANCH_STACK,
    "bpf-output": 0,
    "phys_addr": SampleType.PHYS_ADDR,
    "data_page_size": SampleType.DATA_PAGE_SIZE,
    "code_page_size": SampleType.CODE_PAGE_SIZE,
}
"""Each field, in the order of a line, with the bits of `sample_type` of which it needs one."""
FIELDS = tuple(_NEEDS)

_KINDS = {
    "hw": EventType.HARDWARE,
    "sw": EventType.SOFTWARE,
    "trace": EventType.TRACEPOINT,
    "raw": EventType.RAW,
    "break": EventType.BREAKPOINT,
}
_BPF_OUTPUT = EventType.SOFTWARE, 10
_WHO = {"comm", "tid", "cpu", "time", "event"}
_WHERE = {"ip", "sym", "symoff", "dso"}
_MEMORY = {"addr", "data_src", "weight", "phys_addr", "data_page_size", "code_page_size"}


class Choice(NamedTuple):
    """One `-F`."""

    type: int | None
    """The type of event that it is for, or None for all."""
    instead: frozenset[str] | None
    added: frozenset[str] = frozenset()
    removed: frozenset[str] = frozenset()


def parse_choice(text: str) -> Choice:
    kind, _, listed = text.rpartition(":")
    if kind and kind not in _KINDS:
        raise ArgumentTypeError(f"{kind!r} is not a type of event; choose from {', '.join(_KINDS)}")
    words = listed.split(",") if listed or not kind else []
    by_sign: dict[str, set[str]] = {"": set(), "+": set(), "-": set()}
    for word in words:
        sign = word[:1] if word[:1] in by_sign else ""
        if (name := word.removeprefix(sign)) not in _NEEDS:
            raise ArgumentTypeError(f"refperf has no field {name!r}; it has {', '.join(FIELDS)}")
        by_sign[sign].add(name)
    instead, added, removed = map(frozenset, by_sign.values())
    if instead and (added or removed):
        raise ArgumentTypeError("give either a list of fields, or changes with + and -")
    return Choice(_KINDS.get(kind), None if added or removed else instead, added, removed)


def fields_of(event: Event, events: Sequence[Event], choices: Sequence[Choice]) -> set[str]:
    """A field that the event lacks is left out, unless it was asked for and no event has it."""
    type = event.attr["type"]
    fields, asked = _defaults(type, events), set()
    for choice in (choice for choice in choices if choice.type in (None, type)):
        if choice.instead is not None:
            fields, asked = set(choice.instead), set(choice.instead)
        fields = (fields | choice.added) - choice.removed
        asked = (asked | choice.added) - choice.removed
    for name in sorted(asked):
        if not any(_has(other, name) for other in events):
            raise UsageError(f"the samples of {printable(event_name(event))} have no {name}")
    if type != EventType.TRACEPOINT:
        fields.discard("trace")
    if (type, event.attr["config"]) != _BPF_OUTPUT:
        fields.discard("bpf-output")
    return {name for name in fields if _has(event, name)}


def _has(event: Event, name: str) -> bool:
    return not _NEEDS[name] or bool(event.attr["sample_type"] & _NEEDS[name])


def _defaults(type: int, events: Sequence[Event]) -> set[str]:
    if type != EventType.TRACEPOINT:
        return (
            _WHO | _WHERE | {"period", "bpf-output"} | (_MEMORY if type == EventType.RAW else set())
        )
    with_chains = any(
        event.attr["type"] == type and event.attr["sample_type"] & SampleType.CALLCHAIN
        for event in events
    )
    return _WHO | {"trace"} | (_WHERE if with_chains else set())
