"""The truth about a step whose every event is known. It is part of `evidence.json`."""

from dataclasses import dataclass, field

PERF_CLOCK = "perf"
"""The clock of an event that names none. The others have the names that `-k` takes."""

Readings = dict[str, int]
"""What each clock showed at one moment, in nanoseconds."""


@dataclass(frozen=True)
class Register:
    number: int
    """Its bit in `sample_regs_user`."""
    name: str
    first: int
    stride: int = 0
    """What each event adds to it."""


@dataclass(frozen=True)
class Stack:
    """What lies above the stack pointer: the frames, then words that hold their own address."""

    pointer: int
    frames: tuple[int, ...]
    end: int
    """Nothing is mapped from here on."""


@dataclass(frozen=True)
class Series:
    """A loop in the actor's routines. Each round is one event, unless the step is `work`."""

    count: int
    ip: int
    """The instruction that causes the event."""
    next_ip: int
    loop_start: int
    loop_end: int
    callers: tuple[int, ...]
    """Every return address on the stack, the innermost first."""
    registers: tuple[Register, ...]
    ip_register: int
    stack: Stack
    first: int = 0
    """The address that the first round writes, or the argument of its system call."""
    stride: int = 0
    system_call: int | None = None
    arguments: tuple[int, ...] = ()
    """The five that follow `first`."""

    page_size: int = 0
    physical: tuple[int, ...] = ()
    """Where each round's address lay afterwards. Empty if it moved meanwhile, or is hidden."""
    cgroup: str = ""
    """The one that a `join` step put the thread in."""

    began: Readings = field(default_factory=dict)
    ended: Readings = field(default_factory=dict)
    """The actor read these clocks itself. The agent read the perf clock, just outside them."""
    fewest_sleeps: int = 0
    most_switches: int = 0
    """The thread's own counts of giving up the CPU, just inside and just outside those readings."""
    fewest_preemptions: int = 0
    """How often it had to, just inside them."""

    steady_time: int = 0
    """For `work`, nanoseconds of CPU time, with at most `STALL` for each stall of the machine."""
    most_time: int = 0
    """The same with stalls, and with what a hypervisor took."""
    instructions: int = 0
    """In each round, of which one is a branch."""
    stops_before_write: bool = False
    """Whether a breakpoint on data stops at the instruction here, as on arm64."""


STALL = 2_000_000
"""A timer that is due several times while a virtual CPU stands still fires only once."""


@dataclass(frozen=True)
class Tracing:
    """Files of tracefs."""

    formats: dict[str, str] = field(default_factory=dict)
    """By `system:event`, for the tracepoints that the flags name."""
    header_page: str = ""
    header_event: str = ""
    page_size: int = 0


@dataclass(frozen=True)
class Sampling:
    """What the rules on samples need to know of the whole case."""

    began: Readings = field(default_factory=dict)
    """Before the first recorder started."""
    ended: Readings = field(default_factory=dict)
    """After the last one ended."""
    coarse_clocks: bool = False
    """Whether the clocks advance only at each tick."""
    max_stack: int = 0
    max_sample_rate: int = 0
    """The sysctls `kernel.perf_event_*`."""
    tracing: Tracing = Tracing()
    cgroups: dict[str, int] = field(default_factory=dict)
    """Every cgroup's id, by its path. Empty outside a VM."""
    fault_frames: tuple[int, ...] = ()
    """The kernel's frames in a page fault of `touch`, the innermost first. The last is where every
    system call enters. Empty where the kernel does not show them."""
