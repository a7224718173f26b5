"""The expected content of a real recording, which has no description.

It comes from the harness's own reader, which is never a reader under test. The tests hold that
reader to the description of every built fixture, and perf and refperf to what it says here.
"""

from collections import Counter
from itertools import accumulate
from pathlib import Path
from typing import Any

from perfconform import perfdata
from perfconform.perfdata.attribute import FLAGS
from perfconform.readers.protocol import FIELDS, RECORD_NAMES, Line

HEXADECIMAL = {"raw", "stack", "aux", "build_id", "tag", "old_bytes", "new_bytes"}
BRANCH_PARTS = {
    "branches": ("from", "to", "mispred", "predicted", "in_tx", "abort", "cycles"),
    "branch_kinds": ("type", "spec", "new_type", "priv"),
}


def transcribe(path: Path) -> list[Line]:
    with perfdata.open(path) as recording:
        records = list(recording.records())
        attributes = list(recording.attributes)
        features = {name: feature.value for name, feature in recording.features.items()}
    indexes = {attribute.offset: index for index, attribute in enumerate(attributes)}
    kinds = [RECORD_NAMES.get(record.type, "unknown") for record in records]
    lines = [_event(index, attribute) for index, attribute in enumerate(attributes)]
    cpus = {name.removeprefix("nr_"): n for name, n in (features.get("nrcpus") or {}).items()}
    lines.append({"kind": "features"} | features | cpus)
    lines += [{"kind": "build_id"} | entry for entry in features.get("build_id") or ()]
    for kind, record in zip(kinds, records, strict=True):
        if kind == "HEADER_BUILD_ID":
            lines.append({"kind": "build_id", **record.fields})
        elif kind in FIELDS:
            line = {"kind": kind, "misc": record.misc} | _respelled(dict(record.fields))
            line["event"] = record.attribute and indexes[record.attribute.offset]
            line["sample_id"] = _respelled(dict(record.sample_id)) or None
            lines.append(line)
    lines.append({"kind": "counts"} | Counter(kinds))
    return [_plain("", _only(line, "kind", *FIELDS[line["kind"]])) for line in lines]


def _event(index: int, attribute: perfdata.Attribute) -> Line:
    """The protocol numbers the flags as a little-endian machine does."""
    shifts = accumulate(FLAGS.values(), initial=0)
    flags = sum(attribute[name] << shift for name, shift in zip(FLAGS, shifts, strict=False))
    own = {"index": index, "name": attribute.name, "ids": attribute.ids, "flags": flags}
    return {"kind": "event", **attribute.fields, **own}


def _respelled(fields: Line) -> Line:
    """The reader's fields under the protocol's names."""
    line: Line = {}
    for name, value in fields.items():
        match name:
            case "identifier":
                line["id"] = value
            case "link_info":
                line["namespaces"] = [{"dev": link["dev"], "inode": link["ino"]} for link in value]
            case "values":
                values = [_only(v, "value", "id", "lost") for v in value.get("cntr", [value])]
                line["read"] = _only(value, "time_enabled", "time_running") | {"values": values}
            case "branch_stack":
                for part, keys in BRANCH_PARTS.items():
                    line[part] = [_only(branch, *keys) for branch in value["lbr"]]
                line |= {"branch_hw_idx": value.get("hw_idx"), "branch_counters": value.get("cntr")}
            case "regs_user" | "regs_intr":
                line[name.replace("regs", "abi")] = value["abi"]
                line[name] = value["regs"] if value["abi"] else None
                line[name.replace("regs", "simd")] = value.get("data")
            case "stack_user":
                size = value.get("dyn_size", 0)
                line |= {"stack": value.get("data", b"")[:size], "stack_size": size}
            case "weight" if isinstance(value, dict):
                parts = value["var1_dw"], value["var2_w"], value["var3_w"]
                line |= zip(("weight", "weight2", "weight3"), parts, strict=True)
            case "bytes":
                old = fields["old_len"]
                line |= {"old_bytes": value[:old], "new_bytes": value[old:]}
            case "res":
                pass
            case _:
                line[name] = value
    return line


def _only(fields: Line, *names: str) -> Line:
    return {name: fields[name] for name in names if fields.get(name) is not None}


def _plain(name: str, value: Any) -> Any:
    match value:
        case dict():
            return {key: _plain(key, item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(name, item) for item in value]
        case bytes():
            return value.hex() if name in HEXADECIMAL else value.decode(errors="replace")
        case int() if value < 0:
            return value % (1 << 32)
    return value
