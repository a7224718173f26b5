"""From the options to the perf_event_attr of each event."""

from refperf.abi import EventType, Flag, ReadFormat, SampleType
from refperf.errors import UsageError, warn
from refperf.record import event_syntax, system
from refperf.record.attribute import Event, dummy_event
from refperf.record.options import Options, registers
from refperf.record.target import Target

DEFAULT_FREQUENCY = 4000

# The switches that only add fields to each sample.
_FIELDS = {
    "data": SampleType.ADDR | SampleType.DATA_SRC,
    "physical_addresses": SampleType.PHYS_ADDR,
    "data_page_size": SampleType.DATA_PAGE_SIZE,
    "code_page_size": SampleType.CODE_PAGE_SIZE,
    "weight": SampleType.WEIGHT,  # perf 5.10 does not know WEIGHT_STRUCT.
    "transaction": SampleType.TRANSACTION,
    "raw_samples": SampleType.RAW | SampleType.CPU,
    "all_cgroups": SampleType.CGROUP,
}
# The switches that ask the kernel for more kinds of records.
_TRACKED = {
    "data": Flag.MMAP_DATA,
    "namespaces": Flag.NAMESPACES,
    "build_id_mmap": Flag.BUILD_ID,
    "switch_events": Flag.CONTEXT_SWITCH,
    "all_cgroups": Flag.CGROUP,
}


def plan(options: Options, target: Target) -> tuple[list[Event], Event]:
    """The events of a recording, and the one among them that tracks tasks and maps.

    Only one may track, or the kernel writes each FORK, COMM and MMAP2 once per event. Where
    tracking has to run while sampling does not, or on more CPUs, it gets a dummy event.
    """
    by_item = [event_syntax.parse(item) for item in options.events or ("cycles",)]
    _assign_filters(by_item, options)
    _assign_cgroups(by_item, options, target)
    events = [event for item in by_item for event in item]
    frequency = _allowed(options.frequency or DEFAULT_FREQUENCY, bool(options.frequency))
    for event in events:
        _set_pace(event, options, frequency)
        _set_fields(event, options)
        if options.call_graph:
            _set_call_chains(event, options)
        if event.group_is_read:
            _set_reading(event)

    if target.cpu_wide or options.delay_ms:
        tracker = dummy_event()
        events.append(tracker)
    else:  # Before Linux 6.12, a group that is read cannot follow children, as others do.
        tracker = next((event for event in events if not event.group_is_read), events[0])
    tracker.flags |= _tracking_flags(options)

    for event in events:
        _set_scope(event, options, target, starts_at_once=event is tracker or not options.delay_ms)
        if len(events) > 1 or options.sample_identifier:
            # Unlike ID, it has the same place in every layout, so a reader can find the event.
            event.sample_type |= SampleType.IDENTIFIER
    size = max(len(event.attr) for event in events)
    for event in events:
        event.least_size = size
    return events, tracker


def _assign_filters(by_item: list[list[Event]], options: Options) -> None:
    for items, text in options.filters:
        for event in (event for item in items for event in by_item[item]):
            if event.type != EventType.TRACEPOINT:
                raise UsageError(f"--filter must follow an -e of tracepoints, not of {event.name}")
            event.filter = f"({event.filter}) && ({text})" if event.filter else text


def _assign_cgroups(by_item: list[list[Event]], options: Options, target: Target) -> None:
    """The Nth name is for the Nth event. A lone first name is for all the events before it."""
    if options.cgroups and not target.cpu_wide:
        raise UsageError("-G counts on whole CPUs: give -a or -C too, and neither -p nor -t")
    taken = 0
    for items, names in options.cgroups:
        events = [event for item in by_item[:items] for event in item]
        if taken + len(names) > len(events):
            raise UsageError("-G names more cgroups than there are events before it")
        each = names * len(events) if taken + len(names) == 1 else names
        for event, name in zip(events[taken:], each, strict=False):
            event.cgroup = name
        taken += len(names)


def _allowed(frequency: int, was_asked_for: bool) -> int:
    most = system.sysctl("perf_event_max_sample_rate", frequency)
    if was_asked_for and frequency > most:
        warn(f"sampling at {most} Hz, not {frequency}: kernel.perf_event_max_sample_rate is {most}")
    return min(frequency, most)


def _set_pace(event: Event, options: Options, frequency: int) -> None:
    """An event's own term wins over -c and -F, and those over the default for its type."""
    with_period = False
    if event.flags & Flag.FREQ:
        event.period = _allowed(event.period, was_asked_for=True)
    elif event.period:
        pass
    elif not event.is_leader and event.group[0].sample_type & SampleType.READ:
        return  # It only counts, and its leader's samples hold its value.
    elif options.period:
        event.period = options.period
    elif event.type in (EventType.TRACEPOINT, EventType.BREAKPOINT) and not options.frequency:
        event.period = 1
        with_period = event.type == EventType.TRACEPOINT  # One hit can count for many.
    else:
        event.period = frequency
        event.flags |= Flag.FREQ
    # A fixed period stays out of the samples unless -P insists: with it there, the kernel samples
    # every software event, and not every Nth.
    with_period |= bool(event.flags & Flag.FREQ)
    if with_period if options.sample_period is None else options.sample_period:
        event.sample_type |= SampleType.PERIOD


def _set_fields(event: Event, options: Options) -> None:
    for switch, fields in _FIELDS.items():
        if getattr(options, switch):
            event.sample_type |= fields
    if event.type == EventType.TRACEPOINT:
        event.sample_type |= SampleType.RAW | SampleType.CPU
    if options.user_registers:
        event.sample_type |= SampleType.REGS_USER
        event.user_registers = options.user_registers
    if options.interrupt_registers:
        event.sample_type |= SampleType.REGS_INTR
        event.interrupt_registers = options.interrupt_registers
    if options.guest and not options.host:
        event.flags |= Flag.EXCLUDE_HOST
    if not (options.guest or options.guestmount):
        event.flags |= Flag.EXCLUDE_GUEST


def _set_call_chains(event: Event, options: Options) -> None:
    event.sample_type |= SampleType.CALLCHAIN
    event.max_stack = options.max_stack
    if options.user_call_chains:
        event.flags |= Flag.EXCLUDE_CALLCHAIN_KERNEL
    if options.kernel_call_chains:
        event.flags |= Flag.EXCLUDE_CALLCHAIN_USER
    if options.call_graph_mode == "dwarf":
        # The reader finds the user's frames, from the registers and a copy of the stack's top.
        event.flags |= Flag.EXCLUDE_CALLCHAIN_USER
        event.sample_type |= SampleType.REGS_USER | SampleType.STACK_USER
        event.user_registers = registers("")
        event.stack_size = options.stack_size


def _set_reading(event: Event) -> None:
    # perf 5.10 would take the count of lost records for the next field of the sample.
    event.read_format &= ~ReadFormat.LOST
    if len(event.group) > 1:
        event.read_format |= ReadFormat.GROUP
    if not event.period:
        # A reader makes this event's samples from its leader's, and expects the same fields.
        event.sample_type = event.group[0].sample_type


def _set_scope(event: Event, options: Options, target: Target, starts_at_once: bool) -> None:
    """What the tracker has in common with the events that sample."""
    if target.follows_children:
        event.flags |= Flag.INHERIT
    if event.is_leader:  # The other members run whenever it does.
        event.flags |= Flag.DISABLED
        if starts_at_once and not (target.cpu_wide or target.attached):
            event.flags |= Flag.ENABLE_ON_EXEC
    if target.cpu_wide or options.sample_cpu:
        event.sample_type |= SampleType.CPU
    if options.running_time:
        event.read_format |= ReadFormat.TOTAL_TIME_ENABLED | ReadFormat.TOTAL_TIME_RUNNING
    if options.overwrite:
        event.flags |= Flag.WRITE_BACKWARD
    if options.clock is not None:
        event.flags |= Flag.USE_CLOCKID
        event.clock = options.clock


def _tracking_flags(options: Options) -> int:
    flags = Flag.TASK | Flag.COMM | Flag.COMM_EXEC | Flag.MMAP | Flag.MMAP2
    if not options.skip_bpf:
        flags |= Flag.KSYMBOL | Flag.BPF_EVENT
    return flags | sum(flag for switch, flag in _TRACKED.items() if getattr(options, switch))
