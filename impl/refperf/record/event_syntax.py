"""What -e takes.

item:   EVENT   or   [NAME]{EVENT,...}[:MODIFIERS]
EVENT:  BASE[:MODIFIERS]   or   BASE/TERM,.../[MODIFIERS]
BASE:   a name, r1a8, SUBSYSTEM:TRACEPOINT, or mem:ADDRESS[/LENGTH][:rwx]
"""

import os
import struct

from refperf import event_names
from refperf.abi import BREAKPOINT_ACCESS, EventType, Flag, SampleType
from refperf.errors import UsageError
from refperf.record import options as values
from refperf.record import tracefs
from refperf.record.attribute import Event

_MODIFIERS = "ukhpPS"
_PRECISION_MAX = 3
_LENGTH_MAX = 4096  # In a pipe, an event's name has to fit in a record.


def parse(item: str) -> list[Event]:
    """The events of one item of a list: several for a group, or for a pattern of tracepoints."""
    try:
        return _group(item) if "{" in item.partition("/")[0] else _events(item, "")
    except ValueError as fault:
        raise UsageError(f"event {item!r}: {fault}") from None


def _group(text: str) -> list[Event]:
    name, _, rest = text.partition("{")
    members, _, after = rest.rpartition("}")
    if "{" in members or after[:1] not in ("", ":"):
        raise ValueError("a group is written {EVENT,...} or {EVENT,...}:MODIFIERS")
    group = [event for each in values.event_list(members) for event in _events(each, after[1:])]
    for event in group:
        event.group, event.group_name = group, name
    return group


def _events(text: str, group_modifiers: str) -> list[Event]:
    if len(text) > _LENGTH_MAX:
        raise UsageError(f"the event {text[:40]!r}... has more than {_LENGTH_MAX} characters")
    head, terms, tail = _cut_at_terms(text)
    words = head.split(":")
    if named := event_names.look_up(words[0]):
        events, used = [Event(words[0], *named)], 1
    elif words[0] == "mem" and len(words) > 1:
        used = 3 if words[2:] and set(words[2]) <= BREAKPOINT_ACCESS.keys() else 2
        events = [_breakpoint(*words[:used])]
    elif len(words) > 1 and words[1].strip(_MODIFIERS):
        found = tracefs.find(words[0], words[1])
        events, used = [Event(name, EventType.TRACEPOINT, found[name]) for name in found], 2
    else:
        raise UsageError(
            f"unknown event {text!r}; give a name such as cpu-clock, page-faults or cycles, "
            "a tracepoint such as sched:sched_switch, or a breakpoint such as mem:0x404028:w"
        )
    for event in events:
        event.suffix = text.removeprefix(":".join(words[:used]))
        _apply_modifiers(event, "".join(words[used:]) + tail.removeprefix(":") + group_modifiers)
        for term in values.event_list(terms) if terms else ():
            _apply_term(event, term)
    return events


def _cut_at_terms(text: str) -> tuple[str, str, str]:
    for position in range(len(text)):
        if values.opens_terms(text, position):
            terms, _, tail = text[position + 1 :].rpartition("/")
            return text[:position], terms, tail
    return text, "", ""


def _breakpoint(*words: str) -> Event:
    address, slash, length = words[1].partition("/")
    access = "".join(words[2:]) or "rw"
    if "x" in access and access != "x":
        raise ValueError("a breakpoint watches either execution (x) or data (r, w)")
    event = Event(":".join(words), EventType.BREAKPOINT, 0)
    event.breakpoint_access = sum(BREAKPOINT_ACCESS[letter] for letter in set(access))
    event.breakpoint_address = _number("the address", address, 0, (1 << 64) - 1)
    if slash:
        event.breakpoint_length = _number("the length", length, 1, (1 << 64) - 1)
    elif access == "x" and os.uname().machine != "aarch64":  # Its instructions have 4 bytes.
        event.breakpoint_length = struct.calcsize("l")
    else:
        event.breakpoint_length = 4
    return event


def _apply_modifiers(event: Event, modifiers: str) -> None:
    if unknown := modifiers.strip(_MODIFIERS):
        known = ", ".join(_MODIFIERS)
        raise ValueError(f"the modifier {unknown[0]!r} is not supported; these are: {known}")
    if modifiers.count("p") > _PRECISION_MAX:
        raise ValueError("the highest precision is ppp")
    event.levels = "".join(level for level in "ukh" if level in modifiers)
    event.takes_any_precision = "P" in modifiers
    event.precision = _PRECISION_MAX if "P" in modifiers else modifiers.count("p")
    if "S" in modifiers:
        event.sample_type |= SampleType.READ


def _apply_term(event: Event, term: str) -> None:
    key, _, value = (part.strip() for part in term.partition("="))
    if key == "period":
        event.period = _number(key, value, 1, (1 << 63) - 1)
        event.flags &= ~Flag.FREQ
    elif key == "freq":
        event.period = _number(key, value, 1, (1 << 31) - 1)
        event.flags |= Flag.FREQ
    elif key == "name" and value.strip("'"):
        event.given_name = value.strip("'")
    else:
        raise ValueError(f"the term {term!r} is not supported; give period=N, freq=N or name=NAME")


def _number(what: str, text: str, least: int, most: int) -> int:
    base, digits = (16, "0123456789abcdef") if text[:2] == "0x" else (10, "0123456789")
    rest = text.removeprefix("0x").lower()
    if not rest or rest.strip(digits) or not least <= int(rest, base) <= most:
        raise ValueError(f"{what} must be a number from {least} to {most:#x}, not {text!r}")
    return int(rest, base)
