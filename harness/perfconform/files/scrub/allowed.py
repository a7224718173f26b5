"""What is known to be safe. Whatever is not listed here becomes zeros.

A field is named by its path in the layout, with `[]` for any index.
"""

from collections.abc import Mapping
from enum import Enum, auto

from perfconform.perfdata import RecordType


class Treatment(Enum):
    KEEP = auto()
    COUNT = auto()
    """Kept. Its value decides where other fields lie."""
    DROP = auto()
    """Zeros, like a field that is not listed, but known not to decide where others lie."""
    TIME = auto()
    ADDRESS = auto()
    IP = auto()
    """An address that the processor was running, and that no unwinder guessed."""
    MAPPING = auto()
    """The address of a mapping, with the length and offset after it."""
    ATTRIBUTE = auto()
    LITERAL = auto()
    """Bytes that the reader found equal to a constant."""
    BUILD_ID = auto()
    NAME = auto()
    SYSTEM = auto()
    """A name that has no padding, so that its stand-in must be as long."""
    VERSION = auto()
    CPUS = auto()
    HARDWARE = auto()
    """A word from the kernel's short lists of architectures, common PMUs and kinds of cache."""
    FORMAT = auto()


Allowed = Mapping[str, Treatment]


def _fields(**paths: str) -> dict[str, Treatment]:
    return {path: Treatment[how.upper()] for how, some in paths.items() for path in some.split()}


ATTRIBUTE = _fields(
    count="size",
    keep="""type config sample_period sample_type read_format flags wakeup_events bp_type
    branch_sample_type sample_regs_user sample_stack_user clockid sample_regs_intr aux_watermark
    sample_max_stack aux_sample_size aux_action sample_simd_regs_enabled
    sample_simd_pred_reg_qwords sample_simd_vec_reg_qwords sample_simd_pred_reg_intr
    sample_simd_pred_reg_user sample_simd_vec_reg_intr sample_simd_vec_reg_user""",
    # Breakpoints and probes have their addresses in config1 and config2.
    drop="config1 config2 config3 config4 sig_data reserved_2 reserved_4",
)

TRAILER = _fields(
    keep="sample_id.pid sample_id.tid sample_id.id sample_id.stream_id sample_id.cpu "
    "sample_id.identifier",
    time="sample_id.time",
    drop="sample_id.res",
)

_COUNTERS = _fields(
    count="values.nr",
    keep="""values.value values.time_enabled values.time_running values.id values.lost
    values.cntr[].value values.cntr[].id values.cntr[].lost""",
)
_MAPPING = _fields(keep="pid tid", mapping="addr", drop="len pgoff", name="filename")
_TASK = _fields(keep="pid ppid tid ptid", time="time")
_THROTTLE = _fields(keep="id stream_id", time="time")
_SCHEDSTAT = _fields(count="version", keep="cpu", time="timestamp")


def _registers(field: str) -> Allowed:
    counts = "abi", "nr_vectors", "vector_qwords", "nr_pred", "pred_qwords"
    return _fields(
        count=" ".join(f"{field}.{count}" for count in counts),
        drop=f"{field}.regs[] {field}.data[]",
    )


def _cpu_map(at: str) -> Allowed:
    return _fields(
        count=f"{at}.type {at}.nr {at}.long_size",
        keep=f"{at}.cpu[] {at}.mask[] {at}.any_cpu {at}.start_cpu {at}.end_cpu",
    )


RECORDS: Mapping[int, Allowed] = {
    RecordType.SAMPLE: {
        **_fields(
            keep="""identifier pid tid id stream_id cpu period weight data_src transaction cgroup
            data_page_size code_page_size stack_user.dyn_size branch_stack.hw_idx
            branch_stack.lbr[].flags branch_stack.cntr[]""",
            count="callchain.nr raw.size branch_stack.nr stack_user.size aux.size",
            time="time",
            ip="ip",
            address="addr callchain[] branch_stack.lbr[].from branch_stack.lbr[].to",
            drop="res raw.data stack_user.data aux.data phys_addr",
        ),
        **_COUNTERS,
        **_registers("regs_user"),
        **_registers("regs_intr"),
    },
    RecordType.MMAP: _MAPPING,
    RecordType.MMAP2: _MAPPING
    | _fields(
        keep="prot flags",
        count="build_id_size",
        build_id="build_id",
        drop="maj min ino ino_generation",
    ),
    RecordType.LOST: _fields(keep="id lost"),
    RecordType.COMM: _fields(keep="pid tid", name="comm"),
    RecordType.EXIT: _TASK,
    RecordType.FORK: _TASK,
    RecordType.THROTTLE: _THROTTLE,
    RecordType.UNTHROTTLE: _THROTTLE,
    RecordType.READ: _fields(keep="pid tid") | _COUNTERS,
    RecordType.AUX: _fields(keep="aux_offset aux_size flags"),
    RecordType.ITRACE_START: _fields(keep="pid tid"),
    RecordType.LOST_SAMPLES: _fields(keep="lost"),
    RecordType.SWITCH_CPU_WIDE: _fields(keep="next_prev_pid next_prev_tid"),
    RecordType.NAMESPACES: _fields(
        keep="pid tid link_info[].dev link_info[].ino", count="nr_namespaces"
    ),
    RecordType.KSYMBOL: _fields(address="addr", keep="len ksym_type flags", name="name"),
    RecordType.BPF_EVENT: _fields(keep="type flags id", drop="tag"),
    RecordType.CGROUP: _fields(keep="id", name="path"),
    RecordType.TEXT_POKE: _fields(address="addr", count="old_len new_len", drop="bytes"),
    RecordType.AUX_OUTPUT_HW_ID: _fields(keep="hw_id"),
    RecordType.CALLCHAIN_DEFERRED: _fields(keep="cookie", count="nr", address="ips[]"),
    RecordType.HEADER_ATTR: _fields(attribute="attr", keep="id[]"),
    RecordType.HEADER_EVENT_TYPE: _fields(keep="event_id", name="name"),
    RecordType.HEADER_TRACING_DATA: _fields(count="size"),
    RecordType.HEADER_BUILD_ID: _fields(keep="pid", build_id="build_id", name="filename"),
    RecordType.ID_INDEX: _fields(
        count="nr",
        keep="""entries[].id entries[].idx entries[].cpu entries[].tid guests[].machine_pid
        guests[].vcpu""",
    ),
    RecordType.AUXTRACE_INFO: _fields(keep="type", drop="priv[]"),
    RecordType.AUXTRACE: _fields(keep="size offset idx tid cpu", drop="reference"),
    RecordType.AUXTRACE_ERROR: _fields(
        keep="type code cpu pid tid machine_pid vcpu",
        count="fmt",
        address="ip",
        time="time",
        drop="msg",
    ),
    RecordType.THREAD_MAP: _fields(count="nr", keep="entries[].pid", name="entries[].comm"),
    RecordType.CPU_MAP: _cpu_map("data"),
    RecordType.STAT_CONFIG: _fields(count="nr", keep="data[].tag data[].val"),
    RecordType.STAT: _fields(keep="id cpu thread val ena run"),
    RecordType.STAT_ROUND: _fields(keep="type time"),
    RecordType.EVENT_UPDATE: {
        **_fields(count="type", keep="id scale", name="value"),
        **_cpu_map("value"),
    },
    RecordType.TIME_CONV: _fields(
        keep="time_shift time_mult time_mask cap_user_time_zero cap_user_time_short"
    ),
    RecordType.HEADER_FEATURE: _fields(count="feat_id", drop="data"),
    RecordType.COMPRESSED: _fields(drop="data"),
    RecordType.COMPRESSED2: _fields(count="data_size", drop="data"),
    RecordType.BPF_METADATA: _fields(count="nr_entries", name="prog_name"),
    RecordType.SCHEDSTAT_CPU: _SCHEDSTAT
    | _fields(
        keep="""counters.yld_count counters.array_exp counters.sched_count counters.sched_goidle
        counters.ttwu_count counters.ttwu_local counters.rq_cpu_time counters.run_delay
        counters.pcount"""
    ),
    RecordType.SCHEDSTAT_DOMAIN: _SCHEDSTAT | _fields(keep="domain counters[]"),
    RecordType.SIMPLEPERF_EVENT_ID: _fields(
        count="count", keep="entries[].attr_id entries[].event_id"
    ),
}

FEATURES: Mapping[str, Allowed] = {
    # A path starts after the feature's name, and `.` alone is a feature's only value.
    "tracing_data": _fields(
        literal=".magic .header_page_tag .header_event_tag",
        version=".version",
        count=""".big_endian .long_size .page_size .header_page.size .header_event.size .ftrace.nr
        .ftrace[].size .systems.nr .systems[].events.nr .systems[].events[].size .kallsyms.size
        .printk.size .saved_cmdlines.size""",
        system=".systems[].name",
        format=".header_page.data .ftrace[].data .systems[].events[].data",
    ),
    "build_id": _fields(
        count="[].header.type [].header.misc [].header.size",
        keep="[].pid",
        build_id="[].build_id",
        name="[].filename",
    ),
    "hostname": _fields(name="."),
    "osrelease": _fields(version="."),
    "version": _fields(version="."),
    "arch": _fields(hardware="."),
    "nrcpus": _fields(keep=".nr_cpus_available .nr_cpus_online"),
    "cpudesc": _fields(name="."),
    "cpuid": _fields(name="."),
    "cmdline": _fields(count=".nr", name=". []"),
    "event_desc": _fields(
        count=".nr .attr_size [].nr_ids", attribute="[].attr", name="[].name", keep="[].ids[]"
    ),
    "cpu_topology": _fields(
        count=".cores.nr .threads.nr .dies.nr",
        cpus=".cores[] .threads[] .dies[]",
        keep=".cpus[].core_id .cpus[].socket_id .die_id[]",
    ),
    "numa_topology": _fields(count=".nr", keep="[].nodenr", cpus="[].cpus"),
    "pmu_mappings": _fields(count=".nr", keep="[].pmu_type", hardware="[].pmu_name"),
    "group_desc": _fields(count=".nr", name="[].name", keep="[].leader_idx [].nr_members"),
    "auxtrace": _fields(count=".nr", keep="[].file_offset [].sz"),
    "cache": _fields(
        count=".version .levels.nr",
        keep=".levels[].level .levels[].line_size .levels[].sets .levels[].ways",
        hardware=".levels[].type .levels[].size",
        cpus=".levels[].map",
    ),
    "sample_time": _fields(time=".first_sample_time .last_sample_time"),
    "mem_topology": _fields(
        count=".version .nodes.nr .nodes[].bitmap.size",
        keep=".block_size_bytes .nodes[].node_id .nodes[].size .nodes[].bitmap[]",
    ),
    "clockid": _fields(keep="."),
    "dir_format": _fields(keep="."),
    "bpf_prog_info": _fields(count=".nr [].info_len [].data_len"),
    "bpf_btf": _fields(count=".nr [].data.size", keep="[].id"),
    "compressed": _fields(keep=".version .type .level .ratio .mmap_len"),
    "cpu_pmu_caps": _fields(count=".nr", name="[].name [].value"),
    "clock_data": _fields(count=".version", keep=".clockid", time=".clockid_time_ns"),
    "hybrid_topology": _fields(count=".nr", hardware="[].pmu_name", cpus="[].cpus"),
    "pmu_caps": _fields(
        count=".nr [].caps.nr", name="[].caps[].name [].caps[].value", hardware="[].pmu_name"
    ),
    "cpu_domain_info": _fields(
        count=".schedstat_version .max_sched_domains .cpus[].domains.nr",
        keep=".cpus[].cpu .cpus[].domains[].domain",
        name=".cpus[].domains[].dname .cpus[].domains[].cpumask",
        cpus=".cpus[].domains[].cpulist",
    ),
    "e_machine": _fields(keep=".e_machine .e_flags"),
    "cln_size": _fields(keep="."),
}
