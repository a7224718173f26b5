"""A record header's `misc`: whose code was running, then flags that depend on the record's type."""

from enum import IntEnum

COMM_EXEC = FORK_EXEC = MMAP_DATA = SWITCH_OUT = 1 << 13
SWITCH_OUT_PREEMPT = 1 << 14


class CpuMode(IntEnum):
    KERNEL = 1
    USER = 2
    HYPERVISOR = 3
    GUEST_KERNEL = 4
    GUEST_USER = 5


def cpu_mode(misc: int) -> int:
    return misc & 7
