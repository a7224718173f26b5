"""The numbers of the format, as of Linux 7.3."""

from enum import IntEnum, IntFlag
from typing import Literal

ByteOrder = Literal["little", "big"]

RECORD_HEADER_SIZE = 8
USER_TYPE_START = 64
"""Types below this one are the kernel's, and may end in a sample-id trailer."""

MISC_CPUMODE_MASK = 7
MISC_MMAP_BUILD_ID = 1 << 14
MISC_BUILD_ID_SIZE = 1 << 15
BUILD_ID_MAX = 20

BRANCH_HW_INDEX = 1 << 17
BRANCH_COUNTERS = 1 << 19
REGS_ABI_SIMD = 1 << 2

TYPE_TRACEPOINT = 2
NAMESPACE_SLOTS = ("net", "uts", "ipc", "pid", "user", "mnt", "cgroup")
INITIAL_NAMESPACES = {
    0xEFFFFFFF: "ipc",
    0xEFFFFFFE: "uts",
    0xEFFFFFFD: "user",
    0xEFFFFFFC: "pid",
    0xEFFFFFFB: "cgroup",
    0xEFFFFFFA: "time",
    0xEFFFFFF9: "net",
    0xEFFFFFF8: "mnt",
}
"""The inode numbers that every kernel which fixes them gives to the initial namespaces."""


class RecordType(IntEnum):
    """`perf_event_header.type`, without the `PERF_RECORD_` prefix."""

    MMAP = 1
    LOST = 2
    COMM = 3
    EXIT = 4
    THROTTLE = 5
    UNTHROTTLE = 6
    FORK = 7
    READ = 8
    SAMPLE = 9
    MMAP2 = 10
    AUX = 11
    ITRACE_START = 12
    LOST_SAMPLES = 13
    SWITCH = 14
    SWITCH_CPU_WIDE = 15
    NAMESPACES = 16
    KSYMBOL = 17
    BPF_EVENT = 18
    CGROUP = 19
    TEXT_POKE = 20
    AUX_OUTPUT_HW_ID = 21
    CALLCHAIN_DEFERRED = 22

    HEADER_ATTR = 64
    HEADER_EVENT_TYPE = 65
    HEADER_TRACING_DATA = 66
    HEADER_BUILD_ID = 67
    FINISHED_ROUND = 68
    ID_INDEX = 69
    AUXTRACE_INFO = 70
    AUXTRACE = 71
    AUXTRACE_ERROR = 72
    THREAD_MAP = 73
    CPU_MAP = 74
    STAT_CONFIG = 75
    STAT = 76
    STAT_ROUND = 77
    EVENT_UPDATE = 78
    TIME_CONV = 79
    HEADER_FEATURE = 80
    COMPRESSED = 81
    FINISHED_INIT = 82
    COMPRESSED2 = 83
    BPF_METADATA = 84
    SCHEDSTAT_CPU = 85
    SCHEDSTAT_DOMAIN = 86

    SIMPLEPERF_KERNEL_SYMBOL = 32769
    SIMPLEPERF_DSO = 32770
    SIMPLEPERF_SYMBOL = 32771
    SIMPLEPERF_SPLIT = 32772
    SIMPLEPERF_SPLIT_END = 32773
    SIMPLEPERF_EVENT_ID = 32774
    SIMPLEPERF_CALLCHAIN = 32775
    SIMPLEPERF_UNWINDING_RESULT = 32776
    SIMPLEPERF_TRACING_DATA = 32777


CONTAINERS = RecordType.COMPRESSED, RecordType.COMPRESSED2
"""The records that hold compressed ones."""
LAST_KERNEL_TYPE = max(type for type in RecordType if type < USER_TYPE_START).value
TYPE_NAMES = {type.value: type.name for type in RecordType}


def type_name(type: int) -> str:
    return TYPE_NAMES.get(type) or f"TYPE_{type}"


class SampleType(IntFlag):
    """`perf_event_attr.sample_type`, without the `PERF_SAMPLE_` prefix."""

    IP = 1 << 0
    TID = 1 << 1
    TIME = 1 << 2
    ADDR = 1 << 3
    READ = 1 << 4
    CALLCHAIN = 1 << 5
    ID = 1 << 6
    CPU = 1 << 7
    PERIOD = 1 << 8
    STREAM_ID = 1 << 9
    RAW = 1 << 10
    BRANCH_STACK = 1 << 11
    REGS_USER = 1 << 12
    STACK_USER = 1 << 13
    WEIGHT = 1 << 14
    DATA_SRC = 1 << 15
    IDENTIFIER = 1 << 16
    TRANSACTION = 1 << 17
    REGS_INTR = 1 << 18
    PHYS_ADDR = 1 << 19
    AUX = 1 << 20
    CGROUP = 1 << 21
    DATA_PAGE_SIZE = 1 << 22
    CODE_PAGE_SIZE = 1 << 23
    WEIGHT_STRUCT = 1 << 24


class ReadFormat(IntFlag):
    """`perf_event_attr.read_format`, without the `PERF_FORMAT_` prefix."""

    TOTAL_TIME_ENABLED = 1 << 0
    TOTAL_TIME_RUNNING = 1 << 1
    ID = 1 << 2
    GROUP = 1 << 3
    LOST = 1 << 4


def flag_names(flags: type[IntFlag], value: int) -> str:
    """`IP|TID|TIME`, with any unknown bits in hexadecimal at the end."""
    names = [str(flag.name) for flag in flags if value & flag.value]
    unknown = value & ~sum(flag.value for flag in flags)
    return "|".join(names + [hex(unknown)] * bool(unknown)) or "0"
