"""`refperf dump`: a recording as JSON lines, in the adapter protocol of `perfconform readers`."""

import argparse
import json
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, Literal

from refperf import __version__
from refperf.abi import Feature, RecordType
from refperf.reader import Fields, Record, Recording
from refperf.reader.tracing import TraceField

PROTOCOL_FORMAT = 2
TYPE_NAMES = {number: RecordType(number).name for number in (*range(1, 23), *range(64, 87))}
"""Those of that format of the protocol. For it, any later type stays `unknown`."""

_TASK = "pid ppid tid ptid time"
_MAP = "pid tid addr len pgoff filename"
KERNEL_RECORDS = {
    "MMAP": _MAP,
    "LOST": "id lost",
    "COMM": "pid tid comm",
    "EXIT": _TASK,
    "THROTTLE": "time id stream_id",
    "UNTHROTTLE": "time id stream_id",
    "FORK": _TASK,
    "READ": "pid tid read",
    "MMAP2": f"{_MAP} maj min ino ino_generation build_id prot flags",
    "AUX": "aux_offset aux_size flags",
    "ITRACE_START": "pid tid",
    "LOST_SAMPLES": "lost",
    "SWITCH": "",
    "SWITCH_CPU_WIDE": "next_prev_pid next_prev_tid",
    "NAMESPACES": "pid tid namespaces",
    "KSYMBOL": "addr len ksym_type flags name",
    "BPF_EVENT": "type flags id tag",
    "CGROUP": "id path",
    "TEXT_POKE": "addr old_bytes new_bytes",
    "AUX_OUTPUT_HW_ID": "hw_id",
    "CALLCHAIN_DEFERRED": "cookie ips",
}
SAMPLE = """
    misc event ip pid tid time addr id stream_id cpu period read callchain raw
    branches branch_kinds branch_hw_idx branch_counters abi_user regs_user simd_user
    stack stack_size weight weight2 weight3 data_src transaction abi_intr regs_intr simd_intr
    phys_addr cgroup data_page_size code_page_size aux trace
"""
ATTR = "type size config sample_period sample_type read_format flags"
FEATURES = {
    "hostname": Feature.HOSTNAME,
    "osrelease": Feature.OSRELEASE,
    "version": Feature.VERSION,
    "arch": Feature.ARCH,
    "cpudesc": Feature.CPUDESC,
    "cpuid": Feature.CPUID,
    "total_mem": Feature.TOTAL_MEM,
    "cmdline": Feature.CMDLINE,
}
FIELDS = {
    "SAMPLE": SAMPLE.split(),
    **{kind: ["misc", *names.split(), "sample_id"] for kind, names in KERNEL_RECORDS.items()},
    "event": ["index", "name", *ATTR.split(), "ids"],
    "build_id": ["pid", "build_id", "filename"],
    "features": [*FEATURES, "cpus_available", "cpus_online"],
    "counts": [*TYPE_NAMES.values(), "unknown"],
}
BINARY_FIELDS = {"raw", "stack", "aux", "build_id", "tag", "old_bytes", "new_bytes"}


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="refperf dump",
        description="Print a recording as JSON lines, with the kernel's records in time order.\n"
        "A damaged one is refused, with exit status 1.",
        epilog="example:\n  refperf dump perf.data | grep SAMPLE",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("file", nargs="?", metavar="FILE", help="a file, a directory, or - for stdin")
    what.add_argument("--describe", action="store_true", help="list the fields that it prints")
    args = parser.parse_args(argv)
    if args.describe:
        identity = {"format": PROTOCOL_FORMAT, "name": "refperf", "version": __version__}
        print(json.dumps(identity | {"time_order": True, "fields": FIELDS}))
    else:
        for line in _lines(Recording(args.file)):
            print(json.dumps(_printable(line)))
    return 0


def _lines(recording: Recording) -> Iterator[Fields]:
    """A pipe may describe itself at any point, so the records are read before all else."""
    counts: Counter[str] = Counter()
    records = []
    for record in recording.records():
        kind = TYPE_NAMES.get(record.type, "unknown")
        counts[kind] += 1
        fields = recording.decoder.decode(record)
        if kind in FIELDS:
            records.append(_record_line(recording, record, fields))
    for index, event in enumerate(recording.events):
        own = {"index": index, "name": event.name or None, "ids": event.ids}
        yield {"kind": "event"} | event.attr | own
    cpus = recording.features.get(Feature.NRCPUS) or {}
    yield {
        "kind": "features",
        **{name: recording.features.get(bit) for name, bit in FEATURES.items()},
        **{f"cpus_{name}": number for name, number in cpus.items()},
    }
    for entry in recording.features.get(Feature.BUILD_ID) or ():
        yield {"kind": "build_id"} | entry | {"pid": entry["pid"] % (1 << 32)}
    yield from sorted(records, key=lambda line: line.get("sample_id", line).get("time", 0))
    yield {"kind": "counts"} | counts


def _record_line(recording: Recording, record: Record, fields: Fields) -> Fields:
    line = {"kind": TYPE_NAMES[record.type], "misc": record.misc}
    if record.type == RecordType.SAMPLE:
        event = recording.decoder.event_of(record)
        line["event"] = recording.events.index(event)
        if "raw" in fields and (tracepoint := recording.tracepoint(event)):
            line["trace"] = {
                field.name: _trace_value(field, fields["raw"], recording.order)
                for field in tracepoint.fields
                if not field.name.startswith("common_")
            }
    return line | _respelled(fields)


def _trace_value(field: TraceField, raw: bytes, order: Literal["little", "big"]) -> int | str:
    """A number, a text, or else bytes in hexadecimal."""
    data = raw[field.offset : field.offset + field.size if field.size else None]
    is_located = field.type.startswith(("__data_loc", "__rel_loc"))
    if is_located:
        size, start = divmod(int.from_bytes(data, order), 1 << 16)
        start += field.offset + field.size if field.type.startswith("__rel_loc") else 0
        data = raw[start : start + size]
    elif field.dimension is None and field.size in (1, 2, 4, 8):
        return int.from_bytes(data, order, signed=field.signed)
    if field.type.endswith("char"):
        return data.partition(b"\0")[0].decode(errors="replace")
    return data.hex()


def _respelled(fields: Fields) -> Fields:
    respelled: Fields = {}
    for name, value in fields.items():
        respelled |= SPELLINGS[name](value) if name in SPELLINGS else {name: value}
    return respelled


def _printable(line: Fields) -> Fields:
    names = ("kind", *FIELDS[line["kind"]])
    return {name: _json_value(name, line[name]) for name in names if line.get(name) is not None}


def _json_value(name: str, value: Any) -> Any:
    if isinstance(value, bytes):
        return value.hex() if name in BINARY_FIELDS else value.decode(errors="replace")
    return [_json_value(name, item) for item in value] if name == "cmdline" else value


def _only(fields: Fields, names: str) -> Fields:
    return {name: fields[name] for name in names.split() if name in fields}


def _read(read: Fields) -> Fields:
    values = [_only(value, "value id lost") for value in read.get("values", [read])]
    return {"read": _only(read, "time_enabled time_running") | {"values": values}}


def _branch_stack(stack: Fields) -> Fields:
    entries = stack["entries"]
    return {
        "branches": [_only(e, "from to mispred predicted in_tx abort cycles") for e in entries],
        "branch_kinds": [_only(e, "type spec new_type priv") for e in entries],
        "branch_hw_idx": stack.get("hw_idx"),
        "branch_counters": stack.get("counters"),
    }


def _registers(which: str) -> Callable[[Fields], Fields]:
    return lambda dump: {
        f"abi_{which}": dump["abi"],
        f"regs_{which}": dump["regs"] if dump["abi"] else None,
        f"simd_{which}": dump.get("simd", {}).get("data"),
    }


SPELLINGS: dict[str, Callable[[Any], Fields]] = {
    "identifier": lambda id: {"id": id},
    "sample_id": lambda trailer: {"sample_id": _respelled(trailer)},
    "link_info": lambda links: {
        "namespaces": [{"dev": n["dev"], "inode": n["ino"]} for n in links]
    },
    "read": _read,
    "values": _read,
    "branch_stack": _branch_stack,
    "regs_user": _registers("user"),
    "regs_intr": _registers("intr"),
    "stack_user": lambda s: {"stack": s["data"][: s["dyn_size"]], "stack_size": s["dyn_size"]},
    "weight_struct": lambda w: {
        "weight": w["var1_dw"],
        "weight2": w["var2_w"],
        "weight3": w["var3_w"],
    },
}
"""The reader's fields that the protocol spells another way."""
