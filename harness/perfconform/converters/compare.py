"""Pairing each expected event with the one that the trace has for it."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

from perfconform.common.grouping import by
from perfconform.converters.trace import Event, Expected, Trace

_TIME_AND_NAME = attrgetter("time", "name")


@dataclass(frozen=True)
class Pair:
    expected: Expected | None
    """None for an event that no record accounts for."""
    actual: Event | None
    """None for one that is missing."""
    differences: tuple[str, ...] = ()
    """The names of the expected fields that are absent or have another value."""


def pair_up(expected: list[Expected], trace: Trace) -> Iterator[Pair]:
    """By name and time. Among equals, whose order is free, exact matches are paired first."""
    wanted, found = by(_TIME_AND_NAME, expected), by(_TIME_AND_NAME, trace.events)
    for key in sorted(wanted.keys() | found.keys()):
        candidates, inexact = found.get(key, []), []
        for one in wanted.get(key, []):
            exact = [event for event in candidates if not _differences(one, event, trace)]
            if exact:
                best = min(exact, key=lambda event: event.cpu != one.cpu)
                candidates.remove(best)
                yield Pair(one, best)
            else:
                inexact.append(one)
        for one in inexact:
            if candidates:
                best = min(candidates, key=lambda event: len(_differences(one, event, trace)))
                candidates.remove(best)
                yield Pair(one, best, _differences(one, best, trace))
            else:
                yield Pair(one, None)
        yield from (Pair(None, event) for event in candidates)


def _differences(expected: Expected, actual: Event, trace: Trace) -> tuple[str, ...]:
    return tuple(
        name
        for name, value in expected.fields.items()
        if actual.fields.get(name) != value
        and not (value == "" and _is_left_over(name, actual, trace))
    )


def _is_left_over(field: str, event: Event, trace: Trace) -> bool:
    """babeltrace2 before 2.0.5 reuses its events, and does not clear a string for an empty one."""
    return (
        trace.repeats_strings
        and field in event.fields
        and any(
            other.name == event.name and other.fields.get(field) == event.fields[field]
            for other in trace.events
            if other.time < event.time
        )
    )
