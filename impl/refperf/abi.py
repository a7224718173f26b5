"""The numbers and layouts of perf.data that a recorder needs.

They come from include/uapi/linux/perf_event.h and, for what perf itself adds, from
tools/perf/Documentation/perf.data-file-format.txt. A file is in its writer's byte order.
The classes are plain namespaces: enums would slow both the start and the loops over records.
"""

from struct import Struct


class RecordType:
    MMAP = 1
    LOST = 2
    COMM = 3
    FORK = 7
    SAMPLE = 9
    MMAP2 = 10
    LOST_SAMPLES = 13
    NAMESPACES = 16
    # Types from 64 up never come from the kernel, and have no sample-id trailer.
    HEADER_ATTR = 64
    HEADER_TRACING_DATA = 66
    FINISHED_ROUND = 68
    ID_INDEX = 69
    EVENT_UPDATE = 78
    HEADER_FEATURE = 80
    COMPRESSED = 81


class Misc:
    """A record header's `misc`: a cpumode in the low three bits, then flags that depend on type."""

    CPUMODE_MASK = 7
    KERNEL = 1
    USER = 2
    GUEST_KERNEL = 4
    GUEST_USER = 5
    PROC_MAP_PARSE_TIMEOUT = 1 << 12
    MMAP_DATA = 1 << 13
    FORK_EXEC = 1 << 13
    MMAP_BUILD_ID = 1 << 14
    BUILD_ID_SIZE = 1 << 15


class EventType:
    HARDWARE = 0
    SOFTWARE = 1
    TRACEPOINT = 2
    HW_CACHE = 3
    RAW = 4


class Sample:
    """Bits of `sample_type`: the fields of each sample."""

    IP = 1 << 0
    TID = 1 << 1
    TIME = 1 << 2
    ADDR = 1 << 3
    CALLCHAIN = 1 << 5
    CPU = 1 << 7
    PERIOD = 1 << 8
    RAW = 1 << 10
    DATA_SRC = 1 << 15
    IDENTIFIER = 1 << 16


class ReadFormat:
    ID = 1 << 2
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
    MMAP2 = 1 << 23
    COMM_EXEC = 1 << 24
    NAMESPACES = 1 << 28
    BUILD_ID = 1 << 34


class Feature:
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
    PMU_MAPPINGS = 16
    SAMPLE_TIME = 21
    COMPRESSED = 27


MAGIC = int.from_bytes(b"PERFILE2", "little")
HOST_PID = -1  # the "process" that owns the maps of the host's kernel
COMM_MAX = 15  # bytes in a task's name
PATH_LIMIT = 4096 - 8  # the kernel names a map "//toolong" from this length on
BUILD_ID_MAX = 20
RECORD_MAX = 0xFFF8
NAMESPACE_SLOTS = ("net", "uts", "ipc", "pid", "user", "mnt", "cgroup")

U32 = Struct("=I")
U64 = Struct("=Q")

# The file.
PIPE_HEADER = Struct("=QQ")  # magic, size
FILE_HEADER = Struct("=QQQ16s16s16s4Q")  # magic, size, attr_size, attrs, data, unused, feature bits
SECTION = Struct("=QQ")  # offset, size
# type, size, config, period or frequency, sample_type, read_format, flags; the rest stays zero.
# This is the first and smallest version of the attribute, which every reader accepts.
ATTR = Struct("=IIQQQQQ16x")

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
ID_INDEX_ENTRY = Struct("=QQqq")  # id, ring buffer, cpu, tid
BUILD_ID_ENTRY = Struct("=i20sB3x")  # pid, bytes, size; then the path
