"""The features that describe the machine, against its /proc and /sys."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from perfconform.common.text import as_bytes, as_text, quoted
from perfconform.evidence.hardware import Hardware, listed, numbers
from perfconform.perfdata import Feature, Record, RecordType
from perfconform.recorders.rules.base import FILE_FORMAT, compare, misplaced, uapi
from perfconform.recorders.rules.features import each_present, false_feature, holds
from perfconform.recorders.rules.run import Run, Who
from perfconform.results.rule import Check, Finding, Level, Policy, rule

Checker = Callable[[Hardware, Feature], Iterator[Check]]

_PERFS_OWN_PMUS = 0xFFFE0000
"""From this type up, perf numbers sources of events that it reads without the kernel's help."""
_USUAL_LINE_SIZE = 64
_ZERO_SLACK = 1_000_000
"""Nanoseconds. Each CPU has an offset of its own, and arm64 moves it as the counter wraps."""


def _in_some_state(run: Run, checks: Callable[[Hardware], Iterable[Check]]) -> list[Check]:
    """A machine that changed during the recording may be described as it was, or as it became."""
    results = [list(checks(state)) for state in run.evidence.hardware]
    return min(results, key=lambda own: sum(isinstance(c, Finding) for c in own), default=[])


def _features(run: Run, checkers: Mapping[str, Checker]) -> Iterator[Check]:
    def check(feature: Feature) -> Iterator[Check]:
        yield from _in_some_state(run, lambda state: checkers[feature.name](state, feature))

    if run.evidence.hardware:
        yield from each_present(run, dict.fromkeys(checkers, check))


def _cpus(text: bytes | str) -> str:
    """A list of CPUs in one spelling. Text that is no list stays unlike any."""
    text = text if isinstance(text, str) else as_text(text)
    try:
        return listed(numbers(text.strip()))
    except ValueError:
        return quoted(text)


def _same_items(
    feature: Feature, what: str, actual: Iterable[Hashable], right: Iterable[Hashable]
) -> Iterator[Check]:
    """In any order, but each once."""
    given, expected = Counter(actual), Counter(right)
    extra, missing = list(given - expected), list(expected - given)
    if extra:
        yield false_feature(feature, what, extra[0], missing[0] if missing else "none further")
    elif missing:
        yield false_feature(feature, "no", f"{what} {missing[0]}", "one")
    else:
        yield None


def _description(hardware: Hardware, feature: Feature) -> Iterator[Check]:
    if hardware.descriptions:
        text = b" ".join(feature.value.split())
        yield holds(feature, "", text, *map(as_bytes, hardware.descriptions))


def _identity(hardware: Hardware, feature: Feature) -> Iterator[Check]:
    right = [as_bytes(identity) for identity in hardware.identities]
    if right and right[0].startswith(b"IBM,"):  # perf adds what it knows of the counters
        yield (
            None
            if feature.value.startswith(right[0])
            else holds(feature, "", feature.value, *right)
        )
    elif right:
        yield holds(feature, "", feature.value.strip(), *right)


def _elf_machine(hardware: Hardware, feature: Feature) -> Iterator[Check]:
    yield holds(feature, "e_machine", feature.value["e_machine"], hardware.elf_machine)
    yield holds(feature, "e_flags", feature.value["e_flags"], hardware.elf_flags, 0)


def _line_size(hardware: Hardware, feature: Feature) -> Iterator[Check]:
    sizes = [c.line_size for c in hardware.caches if c.level == 1 and c.type != "Instruction"]
    known = [size for size in (hardware.line_size, *sizes) if size]
    yield holds(feature, "", feature.value, *known or [_USUAL_LINE_SIZE])


@rule(
    "features.cpu",
    Level.REQUIRED,
    source=f"{FILE_FORMAT}, HEADER_CPUDESC and the others",
    policy=Policy.NEEDS_SURVEY,
)
def features_cpu(run: Run) -> Iterator[Check]:
    """CPUDESC, CPUID, E_MACHINE and CLN_SIZE are those of a CPU of the machine."""
    checkers: dict[str, Checker] = {
        "cpudesc": _description,
        "cpuid": _identity,
        "e_machine": _elf_machine,
        "cln_size": _line_size,
    }
    yield from _features(run, checkers)


def _cpu_topology(hardware: Hardware, feature: Feature) -> Iterator[Check]:
    value = feature.value
    # The format's names are those of sysfs: the siblings of a core share its socket.
    groups = ("cores", "socket", hardware.sockets), ("threads", "core", hardware.cores)
    for key, what, right in (*groups, ("dies", "die", hardware.dies)):
        if key != "dies" or value.get(key):
            yield from _same_items(feature, f"{what} of CPUs", map(_cpus, value[key]), right)
    online = numbers(hardware.online)
    for number, (ids, cpu) in enumerate(zip(value.get("cpus", ()), hardware.cpus, strict=False)):
        given = {"core_id": ids["core_id"], "socket_id": ids["socket_id"]}
        given |= {"die_id": value["die_id"][number]} if value.get("dies") else {}
        for (field, id), own in zip(given.items(), (cpu.core, cpu.socket, cpu.die), strict=False):
            if number in online:  # readers look at no other
                yield holds(feature, f"for CPU {number} the {field}", id, own)


def _caches(hardware: Hardware, feature: Feature) -> Iterator[Check]:
    def described(*fields: Any) -> str:
        return "L{} {} {} with {} sets, {} ways and lines of {}, for CPUs {}".format(*fields)

    given = (
        described(
            *(c["level"], as_text(c["type"]), as_text(c["size"])),
            *(c["sets"], c["ways"], c["line_size"], _cpus(c["map"])),
        )
        for c in feature.value.get("levels", ())
    )
    right = (
        described(c.level, c.type, c.size, c.sets, c.ways, c.line_size, c.cpus)
        for c in hardware.caches
    )
    yield from _same_items(feature, "cache", given, right)


def _numa_topology(hardware: Hardware, feature: Feature) -> Iterator[Check]:
    form = "{} with {} KiB and CPUs {}"
    given = (form.format(n["nodenr"], n["mem_total"], _cpus(n["cpus"])) for n in feature.value)
    right = (form.format(node.id, node.memory_kib, node.cpus) for node in hardware.nodes)
    if hardware.nodes:  # without NUMA, a recorder may well describe the machine as one node
        yield from _same_items(feature, "node", given, right)
    for node in feature.value:
        if node["mem_free"] > node["mem_total"]:
            most = f"at most {node['mem_total']}"
            yield false_feature(feature, "mem_free", node["mem_free"], most)


def _memory_topology(hardware: Hardware, feature: Feature) -> Iterator[Check]:
    def blocks(node: dict[str, Any]) -> str:
        words = enumerate(node["bitmap"])
        return listed({64 * at + bit for at, word in words for bit in range(64) if word >> bit & 1})

    if "nodes" not in feature.value:
        return
    nodes = feature.value["nodes"]
    yield holds(feature, "blocks of", feature.value["block_size_bytes"], hardware.block_size)
    form = "{} with blocks {}"
    given = [form.format(node["node_id"], blocks(node)) for node in nodes]
    right = [form.format(node.id, node.blocks) for node in hardware.nodes]
    yield from _same_items(feature, "node", given, right)
    for node in nodes:
        if not max(numbers(blocks(node)), default=-1) < node["size"] <= 64 * len(node["bitmap"]):
            yield false_feature(feature, "a node of size", node["size"], "that of its bitmap")


def _hybrid_topology(hardware: Hardware, feature: Feature) -> Iterator[Check]:
    given = (f"{as_text(p['pmu_name'])} on CPUs {_cpus(p['cpus'])}" for p in feature.value)
    right = (f"{pmu.name} on CPUs {pmu.cpus}" for pmu in hardware.pmus if pmu.cpus)
    yield from _same_items(feature, "PMU", given, right)


def _domains(hardware: Hardware, feature: Feature) -> Iterator[Check]:
    value, form = feature.value, "{} of CPU {}, {} with mask {} and CPUs {}"
    yield holds(
        feature, "schedstat_version", value["schedstat_version"], hardware.schedstat_version
    )
    most = max([1, *(len(indexes) for _, *indexes in hardware.domains_of_cpus)])
    yield holds(feature, "max_sched_domains", value["max_sched_domains"], most)
    online = (cpu for cpu, *_ in hardware.domains_of_cpus)
    yield from _same_items(feature, "CPU", (cpu["cpu"] for cpu in value["cpus"]), online)
    given = (
        form.format(
            *(own["domain"], cpu["cpu"], quoted(own.get("dname", b""))),
            *(as_text(own["cpumask"]), _cpus(own["cpulist"])),
        )
        for cpu in value["cpus"]
        for own in cpu["domains"]
    )
    cpus = [listed(_bits(int(domain.mask.replace(",", ""), 16))) for domain in hardware.domains]
    right = (
        form.format(number, cpu, quoted(domain.name), domain.mask, cpus[index])
        for cpu, *indexes in hardware.domains_of_cpus
        for number, index in enumerate(indexes)
        for domain in [hardware.domains[index]]
    )
    yield from _same_items(feature, "domain", given, right)


def _bits(mask: int) -> set[int]:
    return {bit for bit in range(mask.bit_length()) if mask >> bit & 1}


@rule(
    "features.topology",
    Level.REQUIRED,
    source=f"{FILE_FORMAT}, HEADER_CPU_TOPOLOGY and the others",
    policy=Policy.NEEDS_SURVEY,
)
def features_topology(run: Run) -> Iterator[Check]:
    """The sockets, cores, caches, nodes, memory blocks and scheduler domains are the machine's."""
    checkers: dict[str, Checker] = {
        "cpu_topology": _cpu_topology,
        "cache": _caches,
        "numa_topology": _numa_topology,
        "mem_topology": _memory_topology,
        "hybrid_topology": _hybrid_topology,
        "cpu_domain_info": _domains,
    }
    yield from _features(run, checkers)


def _pmu_mappings(used: set[int], hardware: Hardware, feature: Feature) -> Iterator[Check]:
    types = {pmu.name: pmu.type for pmu in hardware.pmus}
    unlisted = used - {pmu["pmu_type"] for pmu in feature.value}
    for name in (name for name, type in types.items() if type in unlisted):
        yield false_feature(feature, "no entry for", name, "one, since an event is of that PMU")
    names = Counter(pmu["pmu_name"] for pmu in feature.value)
    for pmu in feature.value:
        name, type = as_text(pmu["pmu_name"]), pmu["pmu_type"]
        if names[pmu["pmu_name"]] > 1:
            yield false_feature(feature, "several PMUs called", pmu["pmu_name"], "one")
        elif name in types:
            yield holds(feature, f"for {name} the type", type, types[name])
        elif type < _PERFS_OWN_PMUS and (name, type) not in (("cpu", 4), ("default_core", 4)):
            # Where the kernel has no PMU for the cores, perf lists one for raw events.
            yield false_feature(feature, "the PMU", pmu["pmu_name"], "one that the kernel has")


def _capabilities(caps: Iterable[dict[str, bytes]]) -> dict[str, str]:
    return dict(sorted((as_text(cap["name"]), as_text(cap["value"]).strip()) for cap in caps))


def _core_capabilities(hardware: Hardware, feature: Feature) -> Iterator[Check]:
    cores = [pmu.capabilities for pmu in hardware.pmus if pmu.cpus or pmu.name == "cpu"]
    yield holds(feature, "", _capabilities(feature.value), *cores, {})


def _other_capabilities(hardware: Hardware, feature: Feature) -> Iterator[Check]:
    known = {pmu.name: pmu.capabilities for pmu in hardware.pmus}
    for pmu in feature.value:
        name = as_text(pmu["pmu_name"])
        yield holds(feature, f"for {name}", _capabilities(pmu["caps"]), known.get(name, "no entry"))


@rule(
    "features.pmus",
    Level.REQUIRED,
    source=f"{FILE_FORMAT}, HEADER_PMU_MAPPINGS, HEADER_PMU_CAPS",
    policy=Policy.NEEDS_SURVEY,
)
def features_pmus(run: Run) -> Iterator[Check]:
    """Each PMU that is listed is one of the kernel's, with its type and its capabilities, and
    those of the events are listed."""
    assert run.header is not None
    checkers: dict[str, Checker] = {
        "pmu_mappings": partial(_pmu_mappings, {each["type"] for each in run.header.attributes}),
        "cpu_pmu_caps": _core_capabilities,
        "pmu_caps": _other_capabilities,
    }
    yield from _features(run, checkers)


@rule(
    "features.time-conversion",
    Level.REQUIRED,
    source=uapi("struct perf_event_mmap_page, time_zero"),
    policy=Policy.NEEDS_SURVEY,
)
def features_time_conversion(run: Run) -> Iterator[Check]:
    """TIME_CONV turns the CPU's counter into the same times as the kernel's own numbers do."""
    if "clockid" not in run.options:  # the kernel converts to no other clock than its own
        for record in run.of_type(RecordType.TIME_CONV):
            yield from _in_some_state(run, partial(_conversion, record))


def _conversion(record: Record, hardware: Hardware) -> Iterator[Check]:
    who = Who("the clock")
    if (right := hardware.time_conversion) is None:
        message = f"the {record} gives a conversion, and the kernel offers none"
        yield None if record["cap_user_time_zero"] == 0 else misplaced(record, who, message)
        return
    drift = (record["time_zero"] - right.zero + _ZERO_SLACK) % (1 << 64)
    fields = {
        "time_shift": [right.shift],
        "time_mult": [right.mult],
        "time_zero": [record["time_zero"] if drift <= 2 * _ZERO_SLACK else right.zero],
        "time_cycles": [record["time_cycles"] if right.short else right.cycles],
        "time_mask": [right.mask],
        "cap_user_time_zero": [1],
        "cap_user_time_short": [int(right.short)],
    }
    yield compare(record, who, fields)
