"""Feature sections."""

from typing import Any

from perfconform.readers.builder.blob import Blob, Values
from perfconform.readers.builder.events import write_attr
from perfconform.readers.builder.records import write_build_id
from perfconform.readers.builder.tracing import tracing_data

CPU_TOPOLOGY = """
    #cores:u32 cores:string[] #threads:u32 threads:string[] places:place[]
    #dies:u32 dies:string[] die_ids:u32[]
"""
FEATURES = {
    "tracing_data": (1, ""),
    "build_id": (2, ""),
    "hostname": (3, "hostname:string"),
    "osrelease": (4, "osrelease:string"),
    "version": (5, "version:string"),
    "arch": (6, "arch:string"),
    "nrcpus": (7, "cpus_available:u32 cpus_online:u32"),
    "cpudesc": (8, "cpudesc:string"),
    "cpuid": (9, "cpuid:string"),
    "total_mem": (10, "total_mem:u64"),
    "cmdline": (11, "#cmdline:u32 cmdline:string[]"),
    "event_desc": (12, ""),
    "cpu_topology": (13, CPU_TOPOLOGY),
    "numa_topology": (14, "#nodes:u32 nodes:numa_node[]"),
    "branch_stack": (15, ""),
    "pmu_mappings": (16, "#pmu_mappings:u32 pmu_mappings:pmu[]"),
    "group_desc": (17, "#group_desc:u32 group_desc:group[]"),
    "stat": (19, ""),
    "dir_format": (24, "dir_format:u64"),
    "compressed": (27, "version:u32 type:u32 level:u32 ratio:u32 mmap_len:u32"),
    "cpu_pmu_caps": (28, "#cpu_pmu_caps:u32 cpu_pmu_caps:capability[]"),
}
REPORTED_BITS = range(3, 12)
NOWHERE = 0xFFFFFFFF


def bit_of(name: str | int) -> int:
    """A description gives a feature that nobody knows as its bit, with its bytes in hexadecimal."""
    return name if isinstance(name, int) else FEATURES[name][0]


class FeatureWriter:
    """Writes the features of one recording, and keeps the lines they should be read as."""

    def __init__(self, description: Values) -> None:
        self._description = description
        self.names = sorted(description["features"], key=bit_of)
        self.lines: list[Values] = [{"kind": "features"}]

    def write(self, blob: Blob, name: str | int) -> None:
        self._write_known_part(blob, name, self._description["features"][name])
        blob.raw("growth", bytes.fromhex(self._description.get("feature_growth", {}).get(name, "")))

    def _write_known_part(self, blob: Blob, name: str | int, value: Any) -> None:
        if isinstance(name, int):
            blob.raw("data", bytes.fromhex(value))
        elif name == "tracing_data":
            blob.raw("data", tracing_data(blob.order, value))
        elif name == "build_id":
            for number, entry in enumerate(value, 1):
                with blob.scope(str(number)):
                    self.lines.append(write_build_id(blob, entry, 0))
        elif name == "event_desc":
            _write_event_desc(blob, self._description["events"])
        elif name in ("cpu_topology", "numa_topology"):
            blob.write(FEATURES[name][1], _topology(self._description["features"]))
        else:
            bit, layout = FEATURES[name]
            used = blob.write(layout, value if isinstance(value, dict) else {name: value})
            if bit in REPORTED_BITS:
                self.lines[0] |= used


def _topology(features: Values) -> Values:
    """One socket, die and node, with a core for each CPU. The first CPUs are the online ones."""
    online = features["nrcpus"]["cpus_online"]
    offline = features["nrcpus"]["cpus_available"] - online
    cpus, memory = f"0-{online - 1}", features["total_mem"]
    return {
        "cores": [cpus],
        "threads": [str(cpu) for cpu in range(online)],
        "places": [{"core": cpu, "socket": 0} for cpu in range(online)]
        + [{"core": NOWHERE, "socket": NOWHERE}] * offline,
        "dies": [cpus],
        "die_ids": [0] * online + [NOWHERE] * offline,
        "nodes": [{"node": 0, "total": memory, "free": memory // 2, "cpus": cpus}],
    }


def _write_event_desc(blob: Blob, events: list[Values]) -> None:
    blob.write("#events:u32 attr_size:u32", {"events": events, "attr_size": events[0]["size"]})
    for number, event in enumerate(events, 1):
        with blob.scope(str(number)):
            write_attr(blob, event)
            blob.write("#ids:u32 name:string ids:u64[]", event)
