"""An event, and the perf_event_attr that describes it to the kernel and to readers."""

import sys

from refperf.abi import ATTR, ATTR_SIZES, PRECISE_IP_SHIFT, Flag, ReadFormat, SampleType
from refperf.event_names import NAMED

_LEVELS = {"u": Flag.EXCLUDE_USER, "k": Flag.EXCLUDE_KERNEL, "h": Flag.EXCLUDE_HV}


class Event:
    """One attribute, and the ids that the kernel gave to its counters."""

    # What follows the base name where the user wrote it, such as ":u" or "/period=9/".
    suffix = ""
    given_name = ""
    group_name = ""
    filter = ""
    cgroup = ""

    period = 0  # or the frequency, under Flag.FREQ. With 0, the event only counts.
    precision = 0
    takes_any_precision = False
    breakpoint_access = breakpoint_address = breakpoint_length = 0
    user_registers = interrupt_registers = 0
    stack_size = max_stack = 0
    clock = 0
    least_size = 0  # A file's attributes all have one size.

    def __init__(self, base_name: str, kind: int, config: int, levels: str = "") -> None:
        self.base_name = base_name
        self.type = kind
        self.config = config
        self.sample_type = SampleType.IP | SampleType.TID | SampleType.TIME
        self.read_format: int = ReadFormat.ID | ReadFormat.LOST
        self.flags = Flag.SAMPLE_ID_ALL
        self.group = [self]  # The leader comes first, and all members share the list.
        self.ids: list[int] = []
        self.levels = ""
        if levels:
            self.limit_to(levels)

    def limit_to(self, levels: str) -> None:
        """Count only at these privilege levels, such as "u", and say so in the name."""
        self.levels = levels
        self.suffix += levels if self.suffix else f":{levels}"

    @property
    def name(self) -> str:
        return self.given_name or self.base_name + self.suffix

    @property
    def is_dummy(self) -> bool:
        return (self.type, self.config) == NAMED["dummy"]

    @property
    def is_leader(self) -> bool:
        """An event outside any group leads a group of one."""
        return self.group[0] is self

    @property
    def group_is_read(self) -> bool:
        """Whether the samples of any event in its group hold counter values, as :S asks."""
        return any(member.sample_type & SampleType.READ for member in self.group)

    @property
    def counts_kernel(self) -> bool:
        return not self.levels or "k" in self.levels

    @property
    def attr(self) -> bytes:
        """In the oldest version that has all the fields in use: a perf refuses a newer one."""
        used = max(len(self._packed(0).rstrip(b"\0")), self.least_size)
        if self.flags & Flag.USE_CLOCKID:  # Clock 0 is a clock too.
            used = max(used, 96)
        size = next(size for size in ATTR_SIZES if size >= used)
        return self._packed(size)[:size]

    def _packed(self, size: int) -> bytes:
        return ATTR.pack(
            self.type,
            size,
            self.config,
            self.period,
            self.sample_type,
            self.read_format,
            self._bit_fields(),
            self.breakpoint_access,
            self.breakpoint_address,
            self.breakpoint_length,
            self.user_registers,
            self.stack_size,
            self.clock,
            self.interrupt_registers,
            self.max_stack,
        )

    def _bit_fields(self) -> int:
        flags = self.flags
        if self.levels:
            flags |= sum(flag for level, flag in _LEVELS.items() if level not in self.levels)
        if sys.byteorder == "little":
            return flags | self.precision << PRECISE_IP_SHIFT
        # On a big-endian machine, C fills bit fields from the other end.
        return int(f"{flags:064b}"[::-1], 2) | self.precision << 62 - PRECISE_IP_SHIFT


def dummy_event() -> Event:
    """It counts nothing and needs no privilege, but can carry the records about tasks."""
    event = Event("dummy", *NAMED["dummy"], levels="u")
    event.period = 1
    return event
