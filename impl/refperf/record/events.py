"""From the options to the perf_event_attr of each event."""

import sys

from refperf import event_names
from refperf.abi import ATTR, EventType, Flag, ReadFormat, SampleType
from refperf.errors import UsageError, warn
from refperf.record import system, tracefs
from refperf.record.options import Options
from refperf.record.target import Target

DEFAULT_FREQUENCY = 4000
_LEVELS = {"u": Flag.EXCLUDE_USER, "k": Flag.EXCLUDE_KERNEL, "h": Flag.EXCLUDE_HV}


class Event:
    """One attribute, and the ids that the kernel gave to its counters."""

    def __init__(self, base_name: str, kind: int, config: int, levels: str = "") -> None:
        self.base_name = base_name
        self.type = kind
        self.config = config
        self.period = 1  # or the frequency, under Flag.FREQ
        self.sample_type = SampleType.IP | SampleType.TID | SampleType.TIME
        self.read_format: int = ReadFormat.ID | ReadFormat.LOST
        self.flags = Flag.DISABLED | Flag.SAMPLE_ID_ALL
        self.ids: list[int] = []
        self.limit_to(levels)

    def limit_to(self, levels: str) -> None:
        """Count only at these privilege levels, such as "u". None named means all."""
        self.levels = levels
        if levels:
            self.flags |= sum(flag for level, flag in _LEVELS.items() if level not in levels)

    @property
    def name(self) -> str:
        return f"{self.base_name}:{self.levels}" if self.levels else self.base_name

    @property
    def is_dummy(self) -> bool:
        return (self.type, self.config) == event_names.NAMED["dummy"]

    @property
    def attr(self) -> bytes:
        flags = self.flags
        if sys.byteorder == "big":  # There, C fills bit fields from the other end.
            flags = int(f"{flags:064b}"[::-1], 2)
        return ATTR.pack(
            self.type,
            ATTR.size,
            self.config,
            self.period,
            self.sample_type,
            self.read_format,
            flags,
        )


def plan(options: Options, target: Target) -> tuple[list[Event], Event]:
    """The events of a recording, and the one among them that tracks tasks and maps.

    Only one may track, or the kernel writes each FORK, COMM and MMAP2 once per event. Where
    tracking has to run while sampling does not, or on more CPUs, it gets a dummy event.
    """
    events = [event for spec in options.events or ("cycles",) for event in _parse(spec)]
    frequency = _frequency(options)
    for event in events:
        _set_sampling(event, options, frequency)
    tracker = events[0]
    if target.cpu_wide or options.delay_ms:
        tracker = Event("dummy", *event_names.NAMED["dummy"], levels="u")
        events.append(tracker)
    tracker.flags |= _tracking_flags(options)

    for event in events:
        if target.follows_children:
            event.flags |= Flag.INHERIT
        if not (target.cpu_wide or target.attached) and (event is tracker or not options.delay_ms):
            event.flags |= Flag.ENABLE_ON_EXEC
        if target.cpu_wide or options.sample_cpu:
            event.sample_type |= SampleType.CPU
        if len(events) > 1:
            # Unlike ID, it has the same place in every layout, so a reader can find the event.
            event.sample_type |= SampleType.IDENTIFIER
    return events, tracker


def _parse(spec: str) -> list[Event]:
    name, *rest = spec.split(":")
    if named := event_names.look_up(name):
        return [Event(name, *named, _levels(spec, rest))]
    if not rest or not rest[0].strip("ukhpP"):
        raise UsageError(
            f"unknown event {spec!r}; give a name such as cpu-clock, page-faults or cycles, "
            "or a tracepoint such as sched:sched_switch"
        )
    levels = _levels(spec, rest[1:])
    return [
        Event(tracepoint, EventType.TRACEPOINT, config, levels)
        for tracepoint, config in tracefs.find(name, rest[0]).items()
    ]


def _levels(spec: str, modifiers: list[str]) -> str:
    levels = "".join(modifiers)
    if not set(levels) <= _LEVELS.keys():
        raise UsageError(f"event {spec!r} has a modifier that is not supported; use u, k or h")
    return levels


def _frequency(options: Options) -> int:
    wanted = options.frequency or DEFAULT_FREQUENCY
    most = system.sysctl("perf_event_max_sample_rate", wanted)
    if options.frequency and wanted > most:
        warn(f"sampling at {most} Hz, not {wanted}: kernel.perf_event_max_sample_rate is {most}")
    return min(wanted, most)


def _set_sampling(event: Event, options: Options, frequency: int) -> None:
    is_tracepoint = event.type == EventType.TRACEPOINT
    if is_tracepoint:
        event.sample_type |= SampleType.RAW | SampleType.CPU
    if options.period:
        event.period = options.period
    else:
        event.sample_type |= SampleType.PERIOD
        if options.frequency or not is_tracepoint:
            event.period = frequency
            event.flags |= Flag.FREQ
    if options.call_graph:
        event.sample_type |= SampleType.CALLCHAIN
    if options.data:
        event.sample_type |= SampleType.ADDR | SampleType.DATA_SRC
    if options.guest and not options.host:
        event.flags |= Flag.EXCLUDE_HOST
    if not (options.guest or options.guestmount):
        event.flags |= Flag.EXCLUDE_GUEST


def _tracking_flags(options: Options) -> int:
    flags = Flag.TASK | Flag.COMM | Flag.COMM_EXEC | Flag.MMAP | Flag.MMAP2
    if options.data:
        flags |= Flag.MMAP_DATA
    if options.namespaces:
        flags |= Flag.NAMESPACES
    if options.build_id_mmap:
        flags |= Flag.BUILD_ID
    return flags
