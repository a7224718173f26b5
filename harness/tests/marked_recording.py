"""A recording with a marker or a kernel address wherever one can be, and the search for them."""

import io

from perfdata_builder import NO_PID, Builder, event, patched

import perfconform
from perfconform import Attribute, Place, RecordType, Writer
from perfconform.perfdata import features
from perfconform.perfdata.record import build_record
from perfconform.perfdata.sample import shape_of
from perfconform.perfdata.tracing import event_format

MARK = b"s3CrEtzQ"
TEXT, HEX = MARK.decode(), MARK.hex()
KERNEL, MODULE, BPF = 0xFFFFFFFF9A600000, 0xFFFFFFFFC0734000, 0xFFFFFFFFC0A91234
IN_KERNEL, IN_USER = 2**64 - 128, 2**64 - 512
EVERY_FIELD = """IDENTIFIER IP TID TIME ADDR CPU PERIOD CALLCHAIN RAW BRANCH_STACK REGS_USER
STACK_USER REGS_INTR PHYS_ADDR AUX"""
FORMAT = f"""name: {TEXT}
ID: 300
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;

\tfield:struct {TEXT} * {TEXT};\toffset:8;\tsize:8;\tsigned:0;
\tfield:char text[{TEXT}];\toffset:16;\tsize:4;\tsigned:1;

print fmt: "{TEXT} {KERNEL:#x}"
""".encode()


def opened(data):
    return perfconform.open(io.BytesIO(data), on_damage=[].append)


def with_expanded(data):
    """The bytes of a file, and those that its containers expand to."""
    with opened(data) as recording:
        return data + b"".join(recording.chunks(Place(0, 0), 2**40))


def assert_private(data):
    everything = with_expanded(data)
    halves = MARK[:5], MARK[-5:], MARK[::-1][:5]
    assert not [everything.find(half) for half in halves if half in everything]
    for address in KERNEL, MODULE, BPF:
        for order in "little", "big":
            assert (address >> 16).to_bytes(6, order) not in everything
        assert b"%x" % (address >> 16) not in everything


def marked_features(order):
    """Every feature that has a string or bytes, with the marker in each of them."""
    domain = {"domain": 0, "dname": MARK, "cpumask": MARK, "cpulist": MARK}
    caps = [{"name": MARK, "value": MARK}]
    level = {
        "level": 1,
        "line_size": 64,
        "sets": 8,
        "ways": 8,
        "type": MARK,
        "size": MARK,
        "map": MARK,
    }
    files = "header_page", "header_event", "kallsyms", "printk", "saved_cmdlines"
    values = dict.fromkeys(["hostname", "arch", "cpudesc", "cpuid"], MARK) | {
        "osrelease": b"6.1.0-" + MARK,
        "version": MARK,
        "nrcpus": {"nr_cpus_available": 2, "nr_cpus_online": 2},
        "tracing_data": dict.fromkeys(files, b"%x %b\n" % (KERNEL, MARK))
        | {"version": b"0.6", "big_endian": order == "big", "long_size": 8, "page_size": 4096}
        | {
            "formats": [
                event_format(MARK, FORMAT),
                event_format(b"ftrace", FORMAT.replace(b"300", b"301")),
            ]
        },
        "build_id": [{"misc": 2, "pid": -1, "build_id": MARK * 2, "filename": b"/" + MARK}],
        "cmdline": [MARK, b"-" + MARK],
        "cpu_topology": {"cores": [MARK], "threads": [MARK]},
        "numa_topology": [{"nodenr": 0, "mem_total": 1, "mem_free": 1, "cpus": MARK}],
        "pmu_mappings": [{"pmu_type": 9, "pmu_name": MARK}],
        "group_desc": [{"name": MARK, "leader_idx": 0, "nr_members": 1}],
        "cache": {"version": 1, "levels": [level]},
        "bpf_prog_info": [{"info_len": 8, "data_len": 8, "arrays": 0, "info": MARK, "data": MARK}],
        "bpf_btf": [{"id": 1, "data": MARK}],
        "cpu_pmu_caps": caps,
        "clock_data": {"version": 1, "clockid": 1, "wall_clock_ns": KERNEL, "clockid_time_ns": 5},
        "hybrid_topology": [{"pmu_name": MARK, "cpus": MARK}],
        "pmu_caps": [{"caps": caps, "pmu_name": MARK}],
        "cpu_domain_info": {"schedstat_version": 17, "max_sched_domains": 1}
        | {"cpus": [{"cpu": cpu, "domains": [domain]} for cpu in (0, 1)]},
    }
    sections = {
        name: features.build_feature(features.BITS[name], value, order).raw
        for name, value in values.items()
    }
    # A feature may be longer than its fields.
    return {
        features.BITS[name]: raw
        + MARK * (name not in ("build_id", "cpu_topology", "cpu_domain_info"))
        for name, raw in sections.items()
    }


def kernel_maps(b):
    def mapping(name, addr, size, pgoff):
        place = {"addr": addr, "len": size, "pgoff": pgoff, "filename": name}
        return b.of_task("MMAP", misc=1, pid=NO_PID, **place)

    symbol = {"addr": BPF, "len": 100, "ksym_type": 1, "flags": 0, "name": TEXT}
    return [
        mapping("[kernel.kallsyms]_text", KERNEL, 0x1000000, KERNEL),
        mapping(f"/lib/{TEXT}.ko", MODULE, 2**64 - 1 - MODULE, 0),
        b.of_task("KSYMBOL", misc=1, **symbol),
    ]


def marked(order="<", mode="file", compressed=False, private=False):
    """With `private`, it also has what only other recorders, or later ones, write."""
    attr = {"sample_regs_user": 3, "sample_regs_intr": 1, "name": TEXT, "size": 144}
    b = Builder(order, [event(EVERY_FIELD, type=2, config=300, **attr)], {})
    word = int.from_bytes(MARK, b.byte_order)
    regs = {"abi": 2, "regs": [word, KERNEL]}
    sample = {
        "identifier": 11, "ip": KERNEL + 0x123, "pid": 7, "tid": 7, "time": 100, "addr": word,
        "cpu": 0, "res": word >> 32, "period": 1, "raw": MARK * 2 + b.pack("Q", KERNEL) + MARK[:4],
        "callchain": [IN_KERNEL, KERNEL + 5, MODULE + 6, BPF + 7, IN_USER, 0x400010, word],
        "branch_stack": {"nr": 1, "lbr": [{"from": KERNEL + 9, "to": word, "flags": 0}]},
        "regs_user": regs, "regs_intr": regs | {"regs": [KERNEL]}, "phys_addr": word,
        "stack_user": {"size": 16, "data": MARK * 2, "dyn_size": 8}, "aux": MARK,
    }  # fmt: skip
    shape = shape_of(Attribute(0, b.attr(), b.byte_order).fields)
    sample = build_record(RecordType.SAMPLE, sample, b.byte_order, misc=1, shape=shape)
    mapped = {"addr": 0x500000, "len": 4096, "pgoff": 0, "prot": 5, "flags": 2}
    error = {
        "type": 1,
        "code": 1,
        "cpu": 0,
        "pid": 7,
        "tid": 7,
        "fmt": 1,
        "ip": KERNEL,
        "time": 1,
        "msg": TEXT,
    }
    kernel = [
        *kernel_maps(b),
        b.comm(TEXT),
        patched(b.comm("a" * 15, pid=8), 17, b"\0" + MARK),
        b.mmap2(f"/home/{TEXT}"),
        b.mmap2(f"[anon:{TEXT}]", addr=0x600000),
        b.of_task("MMAP2", build_id=HEX * 2, filename=f"/{TEXT} (deleted)", **mapped),
        b.record("CGROUP", id=5, path=f"/{TEXT}"),
        b.record("BPF_EVENT", id=5, type=1, flags=0, tag=HEX),
        b.of_task("TEXT_POKE", addr=KERNEL + 64, old_bytes=HEX, new_bytes=HEX),
        sample,
    ]
    user = [
        b.record("THREAD_MAP", threads=[{"pid": 7, "comm": TEXT}]),
        *(b.record("EVENT_UPDATE", type=type, id=11, text=TEXT) for type in (0, 2)),
        b.record("HEADER_BUILD_ID", misc=2, pid=NO_PID, build_id=HEX * 2, filename=TEXT),
        b.record("AUXTRACE_ERROR", **error),
        b.frame(RecordType.FINISHED_ROUND, MARK),
    ]
    sections = marked_features(b.byte_order)
    if private:
        user += [
            b.record("HEADER_EVENT_TYPE", event_id=1, name=TEXT),
            b.record("AUXTRACE_INFO", type=1, priv=[word, KERNEL]),
            b.auxtrace(MARK * 3),
            b.record("BPF_METADATA", program=TEXT, entries=[{"key": TEXT, "value": TEXT}]),
            b.record("EVENT_UPDATE", type=99, id=11, text=TEXT),
            *(b.frame(type, MARK * 2) for type in (40, 99, RecordType.SIMPLEPERF_DSO)),
        ]
        kernel.append(b.of_task("CALLCHAIN_DEFERRED", cookie=1, ips=[word, KERNEL]))
        sections |= dict.fromkeys([60, 128, 129, 193], MARK + b"\0" + MARK)
    with opened(b.file(kernel + user, features=sections)) as recording:
        out = io.BytesIO()
        secrets = {
            "config1": KERNEL,
            "config2": word,
            "config3": word,
            "config4": word,
            "sig_data": word,
        }
        attribute = recording.attributes[0].replace(**secrets)
        if private:
            attribute = attribute.replace(size=184)
            attribute.raw = attribute.raw[:176] + MARK
        parts = dict(recording.features)
        parts["event_desc"] = features.build_feature(12, [attribute], b.byte_order)
        options = {"attributes": [attribute], "features": parts.values(), "mode": mode}
        with Writer.like(recording, out, compressed=compressed, **options) as writer:
            for record in recording.records():
                writer.write(record)
    return out.getvalue()
