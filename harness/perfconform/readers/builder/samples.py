"""The parts of a record that depend on its event: a sample, the sample-id trailer, read values."""

from collections.abc import Callable
from functools import partial

from perfconform.readers.builder.blob import Blob, Values

TRAILER = {
    "TID": "pid:u32 tid:u32",
    "TIME": "time:u64",
    "ID": "id:u64",
    "STREAM_ID": "stream_id:u64",
    "CPU": "cpu:u32 _:u32",
    "IDENTIFIER": "id:u64",
}
READ_TIMES = {"TOTAL_TIME_ENABLED": "time_enabled:u64", "TOTAL_TIME_RUNNING": "time_running:u64"}
READ_EXTRAS = {"ID": "id:u64", "LOST": "lost:u64"}
BRANCH_FLAGS = {"mispred": 1, "predicted": 1, "in_tx": 1, "abort": 1, "cycles": 16}
BRANCH_KIND = {"type": 4, "spec": 2, "new_type": 4, "priv": 3}
SIMD = "vectors:u64 vector_qwords:u64 predicates:u64 predicate_qwords:u64 data:u64[]"
ABI_NONE, ABI_SIMD = 0, 4


def write_sample(blob: Blob, event: Values, sample: Values) -> Values:
    """Write the fields that the event's `sample_type` selects, and return those."""
    used: Values = {}
    for bit, part in SAMPLE.items():
        if bit in event["sample_type"]:
            used |= blob.write(part, sample) if isinstance(part, str) else part(blob, event, sample)
    return used | ({"trace": sample["trace"]} if "trace" in sample else {})


def write_trailer(blob: Blob, event: Values, sample_id: Values) -> Values:
    with blob.scope("sample_id"):
        return blob.write(_selected(TRAILER, event["sample_type"]), sample_id)


def write_read(blob: Blob, event: Values, record: Values) -> Values:
    read, read_format = record["read"], event.get("read_format", [])
    times, extras = _selected(READ_TIMES, read_format), _selected(READ_EXTRAS, read_format)
    if "GROUP" in read_format:
        used = blob.write(f"#values:u64 {times}", read)
        values = [blob.write(f"value:u64 {extras}", value) for value in read["values"]]
    else:
        first = read["values"][0]
        value = blob.write("value:u64", first)
        used = blob.write(times, read)
        values = [value | blob.write(extras, first)]
    return {"read": used | {"values": values}}


def _selected(layouts: dict[str, str], bits: list[str]) -> str:
    return " ".join(layout for bit, layout in layouts.items() if bit in bits)


def _branch_stack(blob: Blob, event: Values, sample: Values) -> Values:
    options = event["branch_sample_type"]
    blob.write("#branches:u64", sample)
    used = blob.write("branch_hw_idx:u64", sample) if "HW_INDEX" in options else {}
    for branch in sample["branches"]:
        flags = blob.bitfields(BRANCH_FLAGS | BRANCH_KIND, branch)
        blob.write("from:u64 to:u64 flags:u64", branch | {"flags": flags})
    if "COUNTERS" in options:
        used |= blob.write("branch_counters:u64[]", sample)
    for name, keys in ("branches", ("from", "to", *BRANCH_FLAGS)), ("branch_kinds", BRANCH_KIND):
        used[name] = [{key: branch.get(key, 0) for key in keys} for branch in sample["branches"]]
    return used


def _registers(which: str, blob: Blob, _: Values, sample: Values) -> Values:
    used = blob.write(f"abi_{which}:u64", sample)
    abi = sample[f"abi_{which}"]
    if abi != ABI_NONE:
        used |= blob.write(f"regs_{which}:u64[]", sample)
    if abi & ABI_SIMD:
        used[f"simd_{which}"] = blob.write(SIMD, sample[f"simd_{which}"])["data"]
    return used


def _user_stack(blob: Blob, event: Values, sample: Values) -> Values:
    """The kernel reserves the size that was asked for, and then says how much of it is stack."""
    stack = sample["stack"]
    size = len(stack) // 2
    if size:
        room = stack.ljust(2 * event["sample_stack_user"], "e")
        blob.write("#stack:u64 stack:hex stack_size:u64", {"stack": room, "stack_size": size})
    else:
        blob.write("#stack:u64", sample)
    return {"stack": stack, "stack_size": size}


def _weight_struct(blob: Blob, _: Values, sample: Values) -> Values:
    parts = ["weight:u32", "weight2:u16", "weight3:u16"]
    return blob.write(" ".join(parts if blob.order == "little" else reversed(parts)), sample)


SAMPLE: dict[str, str | Callable[[Blob, Values, Values], Values]] = {
    "IDENTIFIER": "id:u64",
    "IP": "ip:u64",
    "TID": "pid:u32 tid:u32",
    "TIME": "time:u64",
    "ADDR": "addr:u64",
    "ID": "id:u64",
    "STREAM_ID": "stream_id:u64",
    "CPU": "cpu:u32 _:u32",
    "PERIOD": "period:u64",
    "READ": write_read,
    "CALLCHAIN": "#callchain:u64 callchain:u64[]",
    "RAW": "#raw:u32 raw:hex",
    "BRANCH_STACK": _branch_stack,
    "REGS_USER": partial(_registers, "user"),
    "STACK_USER": _user_stack,
    "WEIGHT": "weight:u64",
    "WEIGHT_STRUCT": _weight_struct,
    "DATA_SRC": "data_src:u64",
    "TRANSACTION": "transaction:u64",
    "REGS_INTR": partial(_registers, "intr"),
    "PHYS_ADDR": "phys_addr:u64",
    "CGROUP": "cgroup:u64",
    "DATA_PAGE_SIZE": "data_page_size:u64",
    "CODE_PAGE_SIZE": "code_page_size:u64",
    "AUX": "#aux:u64 aux:hex",
}
