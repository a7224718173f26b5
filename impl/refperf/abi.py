"""The numbers and layouts of perf.data.

They come from include/uapi/linux/perf_event.h and, for what perf itself adds, from
tools/perf/Documentation/perf.data-file-format.txt. A file is in its writer's byte order.
Enums are slow, so a loop over records takes plain integers from them first.
"""

from enum import IntEnum, IntFlag
from struct import Struct


class RecordType(IntEnum):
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
    # Types from 64 up never come from the kernel, and have no sample-id trailer.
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


class Misc:
    """A record header's `misc`: a cpumode in the low three bits, then flags that depend on type."""

    KERNEL = 1
    USER = 2
    HYPERVISOR = 3
    GUEST_KERNEL = 4
    GUEST_USER = 5
    PROC_MAP_PARSE_TIMEOUT = 1 << 12
    MMAP_DATA = 1 << 13
    COMM_EXEC = 1 << 13
    FORK_EXEC = 1 << 13
    SWITCH_OUT = 1 << 13
    SWITCH_OUT_PREEMPT = 1 << 14
    MMAP_BUILD_ID = 1 << 14
    BUILD_ID_SIZE = 1 << 15


def cpu_mode(misc: int) -> int:
    return misc & 7


class Context:
    """In a call chain, a value from MAX up is no address: it says whose the next addresses are."""

    HYPERVISOR = 2**64 - 32
    KERNEL = 2**64 - 128
    USER = 2**64 - 512
    USER_DEFERRED = 2**64 - 640
    GUEST_KERNEL = 2**64 - 2176
    GUEST_USER = 2**64 - 2560
    MAX = 2**64 - 4095


class EventType:
    HARDWARE = 0
    SOFTWARE = 1
    TRACEPOINT = 2
    HW_CACHE = 3
    RAW = 4
    BREAKPOINT = 5


class SampleType(IntFlag):
    """Bits of `sample_type`: the fields of each sample."""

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
    TOTAL_TIME_ENABLED = 1 << 0
    TOTAL_TIME_RUNNING = 1 << 1
    ID = 1 << 2
    GROUP = 1 << 3
    LOST = 1 << 4


class Flag:
    """The bit fields of perf_event_attr, numbered as on a little-endian machine."""

    DISABLED = 1 << 0
    INHERIT = 1 << 1
    EXCLUDE_USER = 1 << 4
    EXCLUDE_KERNEL = 1 << 5
    EXCLUDE_HV = 1 << 6
    MMAP = 1 << 8
    COMM = 1 << 9
    FREQ = 1 << 10
    ENABLE_ON_EXEC = 1 << 12
    TASK = 1 << 13
    MMAP_DATA = 1 << 17
    SAMPLE_ID_ALL = 1 << 18
    EXCLUDE_HOST = 1 << 19
    EXCLUDE_GUEST = 1 << 20
    EXCLUDE_CALLCHAIN_KERNEL = 1 << 21
    EXCLUDE_CALLCHAIN_USER = 1 << 22
    MMAP2 = 1 << 23
    COMM_EXEC = 1 << 24
    USE_CLOCKID = 1 << 25
    CONTEXT_SWITCH = 1 << 26
    WRITE_BACKWARD = 1 << 27
    NAMESPACES = 1 << 28
    KSYMBOL = 1 << 29
    BPF_EVENT = 1 << 30
    CGROUP = 1 << 32
    BUILD_ID = 1 << 34


class Feature(IntEnum):
    TRACING_DATA = 1
    BUILD_ID = 2
    HOSTNAME = 3
    OSRELEASE = 4
    VERSION = 5
    ARCH = 6
    NRCPUS = 7
    CPUDESC = 8
    CPUID = 9
    TOTAL_MEM = 10
    CMDLINE = 11
    EVENT_DESC = 12
    CPU_TOPOLOGY = 13
    NUMA_TOPOLOGY = 14
    BRANCH_STACK = 15
    PMU_MAPPINGS = 16
    GROUP_DESC = 17
    AUXTRACE = 18
    STAT = 19
    CACHE = 20
    SAMPLE_TIME = 21
    MEM_TOPOLOGY = 22
    CLOCKID = 23
    DIR_FORMAT = 24
    BPF_PROG_INFO = 25
    BPF_BTF = 26
    COMPRESSED = 27
    CPU_PMU_CAPS = 28
    CLOCK_DATA = 29
    HYBRID_TOPOLOGY = 30
    PMU_CAPS = 31
    CPU_DOMAIN_INFO = 32
    E_MACHINE = 33
    CLN_SIZE = 34


MAGIC = int.from_bytes(b"PERFILE2", "little")
HOST_PID = -1  # the "process" that owns the maps of the host's kernel
COMM_MAX = 15  # bytes in a task's name
PATH_LIMIT = 4096 - 8  # the kernel names a map "//toolong" from this length on
BUILD_ID_MAX = 20
RECORD_MAX = 0xFFF8
FIRST_USER_TYPE = 64
EVENT_UPDATE_NAME = 2  # the kind of EVENT_UPDATE that names an event
PRECISE_IP_SHIFT = 15  # where the attribute's one field of two bits lies among its flags
BREAKPOINT_ACCESS = {"r": 1, "w": 2, "x": 4}
KSYMBOL_TYPE_BPF = 1
BPF_EVENT_PROG_LOAD = 1
CPU_MAP_LIST = 0  # the kind of CPU_MAP that lists each CPU's number
NAMESPACE_SLOTS = ("net", "uts", "ipc", "pid", "user", "mnt", "cgroup")

U32 = Struct("=I")
U64 = Struct("=Q")

# The file, as a recorder writes it. Layouts in either byte order are in `refperf.reader`.
PIPE_HEADER = Struct("=QQ")  # magic, size
FILE_HEADER = Struct("=QQQ16s16s16s4Q")  # magic, size, attr_size, attrs, data, unused, feature bits
SECTION = Struct("=QQ")  # offset, size
# type, size, config, period or frequency, sample_type, read_format, flags, bp_type, bp_addr,
# bp_len, sample_regs_user, sample_stack_user, clockid, sample_regs_intr, sample_max_stack.
ATTR = Struct("=IIQQQQQ4xIQQ8xQIiQ4xH2x")
ATTR_SIZES = (64, 72, 80, 96, 104, 112)  # Each version of the attribute adds to the one before.
CLOCK_DATA = Struct("=IIQQ")  # version, clock, and one moment by the wall clock and by that clock

# Records: a header, one of the bodies below, and for the kernel's types a sample-id trailer.
HEADER = Struct("=IHH")  # type, misc, size
FORK = Struct("=iiiiQ")  # pid, ppid, tid, ptid, time
COMM = Struct("=ii")  # pid, tid; then the name
NAMESPACES = Struct("=iiQ")  # pid, tid, count; then that many slots
NAMESPACE_SLOT = Struct("=QQ")  # device, inode
MAP_RANGE = Struct("=iiQQ")  # pid, tid, start, length: the first part of MMAP and of MMAP2
MMAP = Struct("=Q")  # offset; then the path
MMAP2 = Struct("=Q24sII")  # offset, one of the next two, protection, flags; then the path
MMAP2_INODE = Struct("=IIQQ")  # major, minor, inode, generation
MMAP2_BUILD_ID = Struct("=B3x20s")  # size, bytes
LOST = Struct("=QQ")  # id, count
KSYMBOL = Struct("=QIHH")  # address, length, type, flags; then the name
BPF_EVENT = Struct("=HHI8s")  # type, flags, the program's id and tag
THREAD_MAP_ENTRY = Struct("=q16x")  # tid, and room for a name that recorders leave empty
ID_INDEX_ENTRY = Struct("=QQqq")  # id, ring buffer, cpu, tid
BUILD_ID_ENTRY = Struct("=i20sB3x")  # pid, bytes, size; then the path
