"""The feature sections: what a reader should know of the machine, the events and the binaries."""

import os
import struct
import time

from refperf import __version__, abi
from refperf.abi import U32, U64, EventType, Feature, Flag, Misc
from refperf.record import records, system, tracefs
from refperf.record.attribute import Event
from refperf.record.options import cpu_list
from refperf.record.target import online_cpus

_CPUS = "/sys/devices/system/cpu"
_NODES = "/sys/devices/system/node"
_PMUS = "/sys/bus/event_source/devices"
_STRING_ALIGNMENT = 64  # perf assumes it when it works out how much of a section is left.

# The machine's pid, the cpumode, the path, and the build id.
BuildIdEntry = tuple[int, int, bytes, bytes]


def describe(events: list[Event], command_line: list[str]) -> dict[int, bytes]:
    """The sections that are known before the first sample."""
    machine = os.uname()
    cpu = _first_cpu()
    cpu_count = _cpu_count()
    sections: dict[int, bytes] = {
        Feature.HOSTNAME: _string(machine.nodename),
        Feature.OSRELEASE: _string(machine.release),
        Feature.VERSION: _string(f"refperf {__version__}"),
        Feature.ARCH: _string(machine.machine),
        Feature.NRCPUS: U32.pack(cpu_count) + U32.pack(len(online_cpus())),
        Feature.TOTAL_MEM: U64.pack(os.sysconf("SC_PHYS_PAGES") * system.PAGE_SIZE // 1024),
        Feature.CMDLINE: records.counted([_string(word) for word in command_line]),
        Feature.EVENT_DESC: _event_descriptions(events),
        Feature.CPU_TOPOLOGY: _topology(cpu_count),
    }
    if pmus := system.list_folder(_PMUS):
        sections[Feature.PMU_MAPPINGS] = records.counted(
            [U32.pack(int(system.read(f"{_PMUS}/{pmu}/type"))) + _string(pmu) for pmu in pmus]
        )
    if "model name" in cpu:
        sections[Feature.CPUDESC] = _string(" ".join(cpu["model name"].split()))
    identity = [cpu.get(key, "") for key in ("vendor_id", "cpu family", "model", "stepping")]
    if all(identity):
        sections[Feature.CPUID] = _string(",".join(identity))
    if nodes := system.read_text(f"{_NODES}/online"):
        sections[Feature.NUMA_TOPOLOGY] = records.counted(list(map(_node, cpu_list(nodes))))
    if groups := _groups(events):
        sections[Feature.GROUP_DESC] = records.counted(groups)
    if events[0].flags & Flag.USE_CLOCKID:
        sections |= _clock(events[0].clock)
    if tracepoints := [event.base_name for event in events if event.type == EventType.TRACEPOINT]:
        sections[Feature.TRACING_DATA] = tracefs.tracing_data(tracepoints)
    return sections


def build_id_table(entries: list[BuildIdEntry]) -> bytes:
    """Each entry is laid out as a record of type 0."""
    return b"".join(
        records.record(
            0,
            abi.BUILD_ID_ENTRY.pack(pid, build_id, len(build_id)) + records.string(path),
            cpumode | Misc.BUILD_ID_SIZE,
        )
        for pid, cpumode, path, build_id in entries
    )


def packed_ids(event: Event) -> bytes:
    return b"".join(map(U64.pack, event.ids))


def _string(text: str) -> bytes:
    content = os.fsencode(text)
    content += bytes(_STRING_ALIGNMENT - len(content) % _STRING_ALIGNMENT)
    return U32.pack(len(content)) + content


def _event_descriptions(events: list[Event]) -> bytes:
    each = (e.attr + U32.pack(len(e.ids)) + _string(e.name) + packed_ids(e) for e in events)
    return U32.pack(len(events)) + U32.pack(len(events[0].attr)) + b"".join(each)


def _groups(events: list[Event]) -> list[bytes]:
    """Each group's name, the index of its leader, and how many events it has from there on."""
    return [
        _string(event.group_name or "{anon_group}") + U32.pack(index) + U32.pack(len(event.group))
        for index, event in enumerate(events)
        if event.is_leader and len(event.group) > 1
    ]


def _clock(clock: int) -> dict[int, bytes]:
    """Its resolution, and one moment by it and by the wall clock, for readers to give dates."""
    wall, own = time.time_ns(), time.clock_gettime_ns(clock)
    return {
        Feature.CLOCKID: U64.pack(round(time.clock_getres(clock) * 1e9)),
        Feature.CLOCK_DATA: abi.CLOCK_DATA.pack(1, clock, wall, own - _namespace_offset(clock)),
    }


def _namespace_offset(clock: int) -> int:
    """A time namespace shifts the clock that we read, but not the times in records."""
    names = {time.CLOCK_MONOTONIC: "monotonic", time.CLOCK_MONOTONIC_RAW: "monotonic"}
    names[time.CLOCK_BOOTTIME] = "boottime"
    for line in system.read_text("/proc/self/timens_offsets").splitlines():
        name, seconds, nanoseconds = line.split()
        if name == names.get(clock):
            return int(seconds) * 10**9 + int(nanoseconds)
    return 0


def _node(node: int) -> bytes:
    """Its number, its total and free memory in KiB, and its CPUs."""
    lines = map(str.split, system.read_text(f"{_NODES}/node{node}/meminfo").splitlines())
    memory = {words[2]: words[3] for words in lines if len(words) > 3}  # Node 0 MemFree: 9 kB
    sizes = (int(memory.get(name, 0)) for name in ("MemTotal:", "MemFree:"))
    cpus = system.read_text(f"{_NODES}/node{node}/cpulist")
    return struct.pack("=IQQ", node, *sizes) + _string(cpus)


def _first_cpu() -> dict[str, str]:
    block = system.read_text("/proc/cpuinfo").partition("\n\n")[0]
    fields = (line.partition(":") for line in block.splitlines())
    return {key.strip(): value.strip() for key, _, value in fields}


def _cpu_count() -> int:
    """One more than the highest number of a CPU that is present, online or not."""
    present = system.read_text(f"{_CPUS}/present")
    return (cpu_list(present) if present else online_cpus())[-1] + 1


def _topology(cpu_count: int) -> bytes:
    """Which CPUs share a socket, a core and a die, and the ids of those for each CPU."""

    def of_each_cpu(name: str) -> list[str]:
        return [system.read_text(f"{_CPUS}/cpu{cpu}/topology/{name}") for cpu in range(cpu_count)]

    def groups(name: str) -> bytes:
        return records.counted([_string(cpus) for cpus in dict.fromkeys(of_each_cpu(name)) if cpus])

    def ids(*names: str) -> bytes:
        rows = zip(*map(of_each_cpu, names), strict=True)
        return b"".join(struct.pack("=i", int(each or -1)) for row in rows for each in row)

    # Dies are optional, but without them perf would take a pipe record's padding for them.
    return (
        groups("core_siblings_list")
        + groups("thread_siblings_list")
        + ids("core_id", "physical_package_id")
        + groups("die_cpus_list")
        + ids("die_id")
    )
