"""A CTF trace as plain values: the one that is expected, and the one that was read."""

from dataclasses import dataclass

Value = int | str | tuple[int, ...]

FieldTypes = tuple[tuple[str, str], ...]
"""Names and types in order. A type reads `s32`, `u64 hex`, `string`, `u32[4]` or `u32[]`."""


@dataclass(frozen=True)
class Event:
    name: str
    time: int
    """In cycles of the trace's clock."""
    cpu: int | None
    fields: dict[str, Value]


@dataclass(frozen=True)
class Expected(Event):
    types: FieldTypes
    is_sample: bool
    offset: int
    """Of the record that it comes from."""


@dataclass(frozen=True)
class Clock:
    frequency: int
    offset: int
    """In nanoseconds."""


@dataclass(frozen=True)
class ExpectedTrace:
    events: list[Expected]
    environment: dict[str, str]
    clock: Clock


@dataclass(frozen=True)
class Trace:
    events: list[Event]
    environment: dict[str, str]
    clock: Clock | None
    classes: list[tuple[str, FieldTypes]]
    stream_cpus: dict[str, set[int]]
    """The values of `cpu_id` in each stream's packets."""
    repeats_strings: bool
    """The babeltrace2 that read it may show an earlier event's string in place of an empty one."""
    losses: tuple[str, ...] = ()
    """What its packets say was discarded: `3 events`, `1 packet`."""
