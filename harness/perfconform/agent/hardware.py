"""Reading the machine's CPUs, memory and PMUs from /proc and /sys."""

import mmap
import os
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress

from perfconform.agent import linux, procfs
from perfconform.evidence.hardware import (
    Cache,
    Cpu,
    Domain,
    Hardware,
    Node,
    Pmu,
    TimeConversion,
    listed,
    numbers,
)

_CPUS = "sys/devices/system/cpu"
_NODES = "sys/devices/system/node"
_PMUS = "sys/bus/event_source/devices"

_DESCRIBED_BY = {"s390x": "vendor_id", "ppc64le": "cpu", "loongarch64": "Model Name"}
"""The key of /proc/cpuinfo that names the CPU, where that is not `model name`."""
_X86_IDENTITY = ("vendor_id", "cpu family", "model", "stepping")
_SC_LEVEL1_DCACHE_LINESIZE = 190
_HAS_TIME_ZERO, _HAS_SHORT_TIME = 4, 5
"""Bit fields of `perf_event_mmap_page.capabilities`."""


class _Tree:
    def __init__(self, root: str) -> None:
        self._root = root

    def text(self, path: str) -> str:
        with suppress(OSError):
            return procfs.read(f"{self._root}/{path}").strip()
        return ""

    def number(self, path: str, default: int = 0) -> int:
        return int(self.text(path) or default)

    def names(self, folder: str) -> list[str]:
        with suppress(OSError):
            return sorted(os.listdir(f"{self._root}/{folder}"))
        return []

    def numbered(self, folder: str, prefix: str) -> list[int]:
        """The N of each entry that is called prefixN."""
        rests = (name[len(prefix) :] for name in self.names(folder) if name.startswith(prefix))
        return sorted(int(rest) for rest in rests if rest.isdigit())


def survey(root: str = "", architecture: str = "") -> Hardware:
    """`root` holds the `proc` and `sys` of a machine of that architecture, if it is another."""
    tree, architecture = _Tree(root), architecture or os.uname().machine
    present = range(max(numbers(tree.text(f"{_CPUS}/present"))) + 1)
    topologies = [f"{_CPUS}/cpu{cpu}/topology" for cpu in present]
    blocks = [_keyed(block) for block in tree.text("proc/cpuinfo").split("\n\n")]
    key = _DESCRIBED_BY.get(architecture, "model name")
    version, domains, domains_of_cpus = _domains(tree.text("proc/schedstat"))
    elf_machine, elf_flags = _own_elf_header()
    return Hardware(
        online=tree.text(f"{_CPUS}/online"),
        descriptions=_distinct(" ".join(block.get(key, "").split()) for block in blocks),
        identities=_distinct(_identities(tree, blocks, present)),
        elf_machine=elf_machine,
        elf_flags=elf_flags,
        line_size=_line_size(),
        cpus=tuple(
            Cpu(*(tree.number(f"{t}/{id}_id", -1) for id in ("core", "physical_package", "die")))
            for t in topologies
        ),
        sockets=_distinct(tree.text(f"{t}/core_siblings_list") for t in topologies),
        dies=_distinct(tree.text(f"{t}/die_cpus_list") for t in topologies),
        cores=_distinct(tree.text(f"{t}/thread_siblings_list") for t in topologies),
        caches=tuple(dict.fromkeys(cache for cpu in present for cache in _caches(tree, cpu))),
        nodes=tuple(_node(tree, id) for id in tree.numbered(_NODES, "node")),
        block_size=int(tree.text("sys/devices/system/memory/block_size_bytes") or "0", 16),
        pmus=tuple(_pmu(tree, name) for name in tree.names(_PMUS)),
        schedstat_version=version,
        domains=domains,
        domains_of_cpus=domains_of_cpus,
        time_conversion=_time_conversion(),
    )


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, texts)))


def _keyed(text: str) -> dict[str, str]:
    parts = (line.partition(":") for line in text.splitlines())
    return {key.strip(): value.strip() for key, _, value in parts}


def _identities(tree: _Tree, blocks: list[dict[str, str]], cpus: range) -> Iterator[str]:
    for block in blocks:
        if all(key in block for key in _X86_IDENTITY):
            yield ",".join(block[key] for key in _X86_IDENTITY)
    yield from (tree.text(f"{_CPUS}/cpu{cpu}/regs/identification/midr_el1") for cpu in cpus)
    s390 = _keyed(tree.text("proc/sysinfo"))
    if parts := [s390[key] for key in ("Manufacturer", "Type", "Model") if key in s390]:
        yield ",".join(" ".join(parts).split())


def _own_elf_header() -> tuple[int, int]:
    with open("/proc/self/exe", "rb") as file:
        header = file.read(52)
    flags_at = 48 if header[4] == 2 else 36
    return struct.unpack_from("=H", header, 18)[0], struct.unpack_from("=I", header, flags_at)[0]


def _line_size() -> int:
    with suppress(OSError, ValueError):
        return max(0, os.sysconf(_SC_LEVEL1_DCACHE_LINESIZE))
    return 0


def _caches(tree: _Tree, cpu: int) -> Iterator[Cache]:
    for index in tree.numbered(f"{_CPUS}/cpu{cpu}/cache", "index"):
        folder = f"{_CPUS}/cpu{cpu}/cache/index{index}"
        yield Cache(
            level=tree.number(f"{folder}/level"),
            line_size=tree.number(f"{folder}/coherency_line_size"),
            sets=tree.number(f"{folder}/number_of_sets"),
            ways=tree.number(f"{folder}/ways_of_associativity"),
            type=tree.text(f"{folder}/type"),
            size=tree.text(f"{folder}/size"),
            cpus=tree.text(f"{folder}/shared_cpu_list"),
        )


def _node(tree: _Tree, id: int) -> Node:
    folder = f"{_NODES}/node{id}"
    total = _keyed(tree.text(f"{folder}/meminfo")).get(f"Node {id} MemTotal", "0")
    blocks = listed(set(tree.numbered(folder, "memory")))
    return Node(id, int(total.split()[0]), tree.text(f"{folder}/cpulist"), blocks)


def _pmu(tree: _Tree, name: str) -> Pmu:
    folder = f"{_PMUS}/{name}"
    caps = {cap: tree.text(f"{folder}/caps/{cap}") for cap in tree.names(f"{folder}/caps")}
    return Pmu(name, tree.number(f"{folder}/type"), tree.text(f"{folder}/cpus"), caps)


def _domains(schedstat: str) -> tuple[int, tuple[Domain, ...], tuple[tuple[int, ...], ...]]:
    version = 0
    indexes: dict[Domain, int] = {}
    cpus: list[list[int]] = []
    for first, *words in filter(None, map(str.split, schedstat.splitlines())):
        if first == "version":
            version = int(words[0])
        elif first.startswith("cpu"):
            cpus.append([int(first.removeprefix("cpu"))])
        elif first.startswith("domain"):
            domain = Domain(*words[:2]) if version >= 17 else Domain("", words[0])
            cpus[-1].append(indexes.setdefault(domain, len(indexes)))
    return version, tuple(indexes), tuple(map(tuple, cpus))


def _time_conversion() -> TimeConversion | None:
    """From the first page of a dummy event of our own."""
    try:
        fd = linux.perf_event_open(struct.pack("=IIQ48x", 1, 64, 9), 0, -1)
    except OSError:
        return None
    try:
        with mmap.mmap(fd, mmap.PAGESIZE, prot=mmap.PROT_READ) as mapped:
            page = mapped[:96]
    finally:
        os.close(fd)
    shift, mult, zero, cycles, mask = struct.unpack_from("=HI8xQ8xQQ", page, 50)
    little = struct.pack("=H", 1)[0]
    has_zero, short = (
        bool(page[40] >> (bit if little else 7 - bit) & 1)
        for bit in (_HAS_TIME_ZERO, _HAS_SHORT_TIME)
    )
    return TimeConversion(shift, mult, zero, cycles, mask, short) if has_zero else None
