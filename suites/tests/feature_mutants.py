"""Faults in features, build ids and BPF records, each made in a bundle of `recorded/`.

The sweep changes single fields. These are the faults that it cannot make: what is missing, stale,
doubled or invented.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from perfconform.perfdata import RecordType as T
from perfconform.perfdata.features import BITS, build_feature

PERF, PIPE, MODULES = "perf--features-file", "perf--features-pipe", "perf--features-module-maps"
BPF = "perf--events-bpf"
REFPERF, TABLE = "refperf--features-file", "refperf--features-module-table"
COMPRESSED = "refperf--file-compressed"


@dataclass(frozen=True)
class Mutant:
    bundle: str
    rule: str
    spoil: Callable
    message: str
    """A pattern of what the finding says."""


MUTANTS = {}


def mutant(bundle, rule, message):
    def register(spoil):
        MUTANTS[spoil.__name__.replace("_", "-")] = Mutant(bundle, rule, spoil, message)

    return register


def add(draft, name, value):
    draft.features[name] = build_feature(BITS[name], value, "little")


def entry(table, part):
    return next(each for each in table if part in each["filename"])


def function(draft, name, flags=0):
    symbols = (r for r in draft.records if r.type == T.KSYMBOL and r["flags"] == flags)
    return next(record for record in symbols if record["name"].endswith(name))


def program(draft, name):
    return next(each for each in draft.evidence.programs if each.name == name)


@mutant(REFPERF, "features.command", "CMDLINE")
def last_argument_lost(draft):
    with draft.value("cmdline") as words:
        words.pop()


@mutant(REFPERF, "features.command", "CMDLINE")
def first_arguments_lost(draft):
    with draft.value("cmdline") as words:
        del words[1:3]


@mutant(PERF, "features.command", 'VERSION feature has "6.1.0"')
def version_of_another_build(draft):
    draft.set("version", b"6.1.0")


@mutant(REFPERF, "features.sample-time", "last_sample_time")
def last_sample_is_the_first(draft):
    with draft.value("sample_time") as span:
        span["last_sample_time"] = span["first_sample_time"]


@mutant(COMPRESSED, "features.compression", "ratio 1000")
def ratio_made_up(draft):
    with draft.value("compressed") as value:
        value["ratio"] = 1000


@mutant(REFPERF, "features.compression", "without -z")
def compression_claimed(draft):
    add(draft, "compressed", {"version": 0, "type": 1, "level": 1, "ratio": 3, "mmap_len": 4096})


@mutant(REFPERF, "features.only", "BRANCH_STACK")
def branch_stacks_claimed(draft):
    add(draft, "branch_stack", None)


@mutant(REFPERF, "features.cpu", "CPUID")
def cpu_of_another_maker(draft):
    draft.set("cpuid", b"GenuineIntel,6,85,4")


@mutant(REFPERF, "features.topology", "socket of CPUs 0; expected 0-1")
def cores_and_threads_exchanged(draft):
    with draft.value("cpu_topology") as value:
        value["cores"], value["threads"] = value["threads"], value["cores"]


@mutant(PERF, "features.topology", "NUMA_TOPOLOGY feature has no node 0")
def node_lost(draft):
    draft.set("numa_topology", [])


@mutant(PERF, "features.topology", "HYBRID_TOPOLOGY feature has PMU cpu_atom")
def hybrid_cores_invented(draft):
    add(draft, "hybrid_topology", [{"pmu_name": b"cpu_atom", "cpus": b"1"}])


@mutant(REFPERF, "features.pmus", "intel_pt")
def pmu_invented(draft):
    with draft.value("pmu_mappings") as pmus:
        pmus.append({"pmu_type": 77, "pmu_name": b"intel_pt"})


@mutant(PERF, "features.pmus", "CPU_PMU_CAPS")
def capability_invented(draft):
    add(draft, "cpu_pmu_caps", [{"name": b"branches", "value": b"32"}])


@mutant(PERF, "features.time-conversion", "time_zero")
def clock_starts_with_the_counter(draft):
    draft.change(draft.find(T.TIME_CONV), time_zero=0)


@mutant(REFPERF, "build-ids.true", "libhot.so. has id")
def short_id_filled_up_though_sized(draft):
    with draft.value("build_id") as table:
        entry(table, b"hot_late")["build_id"] += bytes(12)


@mutant(REFPERF, "build-ids.true", "libhot.so. has id")
def id_of_another_file(draft):
    with draft.value("build_id") as table:
        entry(table, b"hot_inside")["build_id"] = entry(table, b"libc.so")["build_id"]


@mutant(REFPERF, "build-ids.true", "no mapped file")
def binary_invented(draft):
    with draft.value("build_id") as table:
        table.append(entry(table, b"libc.so") | {"filename": b"/usr/bin/ghost"})


@mutant(REFPERF, "build-ids.true", "vdso.. has id")
def vdso_with_the_kernels_id(draft):
    with draft.value("build_id") as table:
        kernel = entry(table, b"kernel.kallsyms")["build_id"]
        table.append(entry(table, b"libc.so") | {"filename": b"[vdso]", "build_id": kernel})


@mutant(TABLE, "build-ids.true", "nlmon.* has id")
def module_listed_with_anothers_id(draft):
    with draft.value("build_id") as table:
        entry(table, b"nlmon")["build_id"] = entry(table, b"dummy")["build_id"]


@mutant(REFPERF, "build-ids.complete", "hot_worker/libhot.so. has samples")
def binary_with_samples_unlisted(draft):
    with draft.value("build_id") as table:
        table.remove(entry(table, b"hot_worker"))


@mutant(TABLE, "build-ids.complete", "nlmon. is mapped")
def module_unlisted(draft):
    with draft.value("build_id") as table:
        table.remove(entry(table, b"nlmon"))


@mutant(TABLE, "build-ids.complete", "is mapped")
def table_not_written(draft):
    del draft.features["build_id"]


@mutant(MODULES, "kernel.build-ids", "module nlmon: .* has build_id")
def module_mapped_with_anothers_id(draft):
    dummy, nlmon = (
        next(r for r in draft.records if r.type == T.MMAP2 and name in r["filename"])
        for name in (b"dummy", b"nlmon")
    )
    draft.change(nlmon, build_id=dummy["build_id"])


@mutant(PERF, "targets.maps", "THREAD_MAP .* has threads")
def thread_left_out_of_the_map(draft):
    record = draft.find(T.THREAD_MAP)
    draft.change(record, nr=record["nr"] - 1, entries=record["entries"][:-1])


@mutant(PIPE, "targets.maps", "CPU_MAP .* has CPUs 1; expected 0")
def other_cpu_in_the_map(draft):
    draft.change(draft.find(T.CPU_MAP), data={"type": 0, "nr": 1, "cpu": [1]})


@mutant(PERF, "targets.id-index", r"entries\[\d+\].cpu")
def cpus_exchanged_in_the_index(draft):
    record = draft.find(T.ID_INDEX)
    draft.change(record, entries=[e | {"cpu": 1 - e["cpu"]} for e in record["entries"]])


@mutant(PERF, "targets.id-index", "lacks the id")
def id_left_out_of_the_index(draft):
    record = draft.find(T.ID_INDEX)
    draft.change(record, nr=record["nr"] - 1, entries=record["entries"][:-1], guests=None)


@mutant(PIPE, "targets.event-update", "the scale 1; expected 1e-06, for msec")
def unit_without_its_scale(draft):
    draft.records.remove(draft.find(T.EVENT_UPDATE, type=1))


@mutant(BPF, "bpf.symbols", "function 2 of the BPF program resident.* no KSYMBOL record, synth")
def second_function_not_synthesized(draft):
    draft.records.remove(function(draft, b"resident_inner"))


@mutant(BPF, "bpf.symbols", "doomed, on unloading has no KSYMBOL")
def unloaded_symbol_stays(draft):
    draft.records.remove(function(draft, b"doomed", flags=1))


@mutant(BPF, "bpf.symbols", "tells of what no step did")
def living_symbol_unloaded(draft):
    draft.records.append(function(draft, b"newcomer_inner").replace(flags=1))


@mutant(BPF, "bpf.events", "newcomer, on loading: .* one too many")
def loading_told_twice(draft):
    record = draft.find(T.BPF_EVENT, id=program(draft, "newcomer").id)
    draft.records.append(record.replace())


@mutant(BPF, "bpf.features", "BPF_BTF feature has no entry for resident")
def types_not_kept(draft):
    draft.set("bpf_btf", [])


@mutant(BPF, "live.trailers", "KSYMBOL record .* has sample_id.res 1")
def trailer_not_cleared(draft):
    draft.change(function(draft, b"doomed", flags=1), sample_id={"res": 1})


@mutant(REFPERF, "events.described", "an attribute with sample_period 1; expected 499")
def copy_of_an_attribute_is_stale(draft):
    first, *others = draft.features["event_desc"].value
    draft.set("event_desc", [first.replace(sample_period=1), *others])


@mutant(REFPERF, "events.unrestricted", "exclude_idle 1; expected 0")
def idle_time_left_out(draft):
    draft.attributes[0] = draft.attributes[0].replace(exclude_idle=1)


@mutant(BPF, "bpf.events", "what no step did")
def unloaded_at_the_exit_of_a_thread(draft):
    last = draft.evidence.acts[-1]
    ending = replace(last, verb="exit", task=replace(last.task, tid=last.task.tid + 1000))
    draft.evidence = replace(draft.evidence, acts=(*draft.evidence.acts, ending))
    unloading = draft.find(T.BPF_EVENT, type=2)
    draft.records.append(unloading.replace(id=program(draft, "resident").id))
