"""The machine as /proc and /sys describe it: the truth behind a recording's features.

A list of CPUs is the kernel's own text, such as `0-3,8`. What a machine lacks is empty.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cpu:
    """Where a CPU lies. An id that the kernel does not give, as for an offline CPU, is -1."""

    core: int
    socket: int
    die: int


@dataclass(frozen=True)
class Cache:
    level: int
    line_size: int
    sets: int
    ways: int
    type: str
    size: str
    cpus: str


@dataclass(frozen=True)
class Node:
    id: int
    memory_kib: int
    cpus: str
    blocks: str
    """Its memory blocks, in the notation of a list of CPUs."""


@dataclass(frozen=True)
class Pmu:
    name: str
    type: int
    cpus: str
    """Only a PMU inside the cores has these."""
    capabilities: dict[str, str]


@dataclass(frozen=True)
class Domain:
    """One of the scheduler's."""

    name: str
    mask: str


@dataclass(frozen=True)
class TimeConversion:
    """From the CPU's counter to perf's clock, as in `struct perf_event_mmap_page`."""

    shift: int
    mult: int
    zero: int
    cycles: int
    mask: int
    short: bool


@dataclass(frozen=True)
class Hardware:
    online: str
    descriptions: tuple[str, ...]
    """What /proc/cpuinfo calls the CPUs. They may be of several kinds."""
    identities: tuple[str, ...]
    """Their maker and model, in the form that perf has for this architecture."""
    elf_machine: int
    elf_flags: int
    line_size: int
    """That of the first data cache, by the C library."""
    cpus: tuple[Cpu, ...]
    """By number."""
    sockets: tuple[str, ...]
    dies: tuple[str, ...]
    cores: tuple[str, ...]
    """Each of the three has the groups of CPUs that share one."""
    caches: tuple[Cache, ...]
    nodes: tuple[Node, ...]
    block_size: int
    pmus: tuple[Pmu, ...]
    schedstat_version: int
    domains: tuple[Domain, ...]
    domains_of_cpus: tuple[tuple[int, ...], ...]
    """For each line of a CPU in /proc/schedstat: its number, then its indexes into `domains`."""
    time_conversion: TimeConversion | None


def numbers(text: str) -> frozenset[int]:
    """Those of a list such as `0-3,8`. Raises ValueError for any other text."""
    found: set[int] = set()
    for part in text.split(",") if text else ():
        first, dash, last = part.partition("-")
        span = range(int(first), int(last if dash else first) + 1)
        if not 0 < len(span) <= 1 << 22:
            raise ValueError(f"{part} is no range")
        found.update(span)
    return frozenset(found)


def listed(members: frozenset[int] | set[int]) -> str:
    """The reverse of `numbers`."""
    firsts = sorted(number for number in members if number - 1 not in members)
    lasts = sorted(number for number in members if number + 1 not in members)
    return ",".join(f"{a}-{b}" if a < b else str(a) for a, b in zip(firsts, lasts, strict=True))
