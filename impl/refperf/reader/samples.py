"""The layouts that depend on an event's attribute: samples, counter values and sample ids."""

from itertools import groupby
from typing import cast

from refperf.abi import ReadFormat, SampleType
from refperf.reader.attr import Attr
from refperf.reader.damage import Malformed
from refperf.reader.layout import (
    BitFields,
    Cursor,
    Fields,
    Layout,
    Step,
    array,
    field,
    fixed,
    nested,
    parse,
)

BRANCH_HW_INDEX = 1 << 17
BRANCH_COUNTERS = 1 << 19
REGS_ABI_SIMD = 1 << 2

SAMPLE_HEAD = {
    SampleType.IDENTIFIER: "identifier:Q",
    SampleType.IP: "ip:Q",
    SampleType.TID: "pid:I tid:I",
    SampleType.TIME: "time:Q",
    SampleType.ADDR: "addr:Q",
    SampleType.ID: "id:Q",
    SampleType.STREAM_ID: "stream_id:Q",
    SampleType.CPU: "cpu:I 4x",
    SampleType.PERIOD: "period:Q",
}
"""The fields before the first of variable size, in order. Each entry takes 8 bytes."""

SAMPLE_ID = (
    SampleType.TID,
    SampleType.TIME,
    SampleType.ID,
    SampleType.STREAM_ID,
    SampleType.CPU,
    SampleType.IDENTIFIER,
)
"""The trailer of every other kernel record, in order."""

_BRANCH_FLAGS = BitFields(
    64, "mispred predicted in_tx abort cycles:16 type:4 spec:2 new_type:4 priv:3 reserved:31"
)
_SIMD_HEADER = fixed("nr_vectors:Q vector_qwords:Q nr_pred:Q pred_qwords:Q")


def sample_layout(attr: Attr) -> Layout:
    table: dict[SampleType, str | Step] = {
        **SAMPLE_HEAD,
        SampleType.READ: nested("read", *read_layout(attr)),
        SampleType.CALLCHAIN: field("callchain", _callchain),
        SampleType.RAW: field("raw", lambda c: c.take(c.integer(4, "raw size"), "raw data")),
        SampleType.BRANCH_STACK: field("branch_stack", lambda c: _branch_stack(c, attr)),
        SampleType.REGS_USER: field("regs_user", lambda c: _regs(c, attr["sample_regs_user"])),
        SampleType.STACK_USER: field("stack_user", _stack),
        SampleType.WEIGHT | SampleType.WEIGHT_STRUCT: (
            _weight_struct if attr["sample_type"] & SampleType.WEIGHT_STRUCT else "weight:Q"
        ),
        SampleType.DATA_SRC: "data_src:Q",
        SampleType.TRANSACTION: "transaction:Q",
        SampleType.REGS_INTR: field("regs_intr", lambda c: _regs(c, attr["sample_regs_intr"])),
        SampleType.PHYS_ADDR: "phys_addr:Q",
        SampleType.CGROUP: "cgroup:Q",
        SampleType.DATA_PAGE_SIZE: "data_page_size:Q",
        SampleType.CODE_PAGE_SIZE: "code_page_size:Q",
        SampleType.AUX: field("aux", lambda c: c.take(c.integer(8, "aux size"), "aux data")),
    }
    present = (entry for bit, entry in table.items() if attr["sample_type"] & int(bit))
    layout: list[Step] = []
    for is_fixed, entries in groupby(present, lambda entry: isinstance(entry, str)):
        run = list(entries)
        layout += [fixed(" ".join(map(str, run)))] if is_fixed else cast(list[Step], run)
    return tuple(layout)


def sample_id_bits(attr: Attr) -> list[SampleType]:
    """The entries of this event's trailer."""
    return [bit for bit in SAMPLE_ID if attr["sample_id_all"] and attr["sample_type"] & int(bit)]


def read_layout(attr: Attr) -> Layout:
    def present(table: dict[ReadFormat, str]) -> str:
        return " ".join(spec for bit, spec in table.items() if attr["read_format"] & int(bit))

    times = present(
        {
            ReadFormat.TOTAL_TIME_ENABLED: "time_enabled:Q",
            ReadFormat.TOTAL_TIME_RUNNING: "time_running:Q",
        }
    )
    identity = present({ReadFormat.ID: "id:Q", ReadFormat.LOST: "lost:Q"})
    if attr["read_format"] & ReadFormat.GROUP:
        return fixed(f"nr:Q {times}"), array("values", "nr", fixed(f"value:Q {identity}"))
    return (fixed(f"value:Q {times} {identity}"),)


def _callchain(cursor: Cursor) -> tuple[int, ...]:
    return cursor.integers("Q", cursor.integer(8, "the call chain's length"), "callchain")


def _branch_stack(cursor: Cursor, attr: Attr) -> Fields:
    count = cursor.integer(8, "the branch stack's length")
    stack: Fields = {"nr": count}
    if attr["branch_sample_type"] & BRANCH_HW_INDEX:
        stack["hw_idx"] = cursor.integer(8, "hw_idx")
    words = iter(cursor.integers("Q", 3 * count, "branch stack words"))
    stack["entries"] = []
    for source, target, word in zip(words, words, words, strict=True):
        flags = _BRANCH_FLAGS.split(word, cursor.order)
        entry = {"from": source, "to": target, "flags": _BRANCH_FLAGS.join(flags)}
        stack["entries"].append(entry | flags)
    if attr["branch_sample_type"] & BRANCH_COUNTERS:
        stack["counters"] = cursor.integers("Q", count, "branch counters")
    return stack


def _regs(cursor: Cursor, mask: int) -> Fields:
    abi = cursor.integer(8, "the registers' abi")
    regs: Fields = {"abi": abi, "regs": cursor.integers("Q", abi and mask.bit_count(), "regs")}
    if abi & REGS_ABI_SIMD:
        simd = parse([_SIMD_HEADER], cursor)
        count = simd["nr_vectors"] * simd["vector_qwords"] + simd["nr_pred"] * simd["pred_qwords"]
        regs["simd"] = simd | {"data": cursor.integers("Q", count, "SIMD registers")}
    return regs


def _stack(cursor: Cursor) -> Fields:
    size = cursor.integer(8, "the user stack's size")
    data = cursor.take(size, "the user stack")
    used = cursor.integer(8, "dyn_size") if size else 0
    if used > size:
        raise Malformed(f"dyn_size is {used}, in a user stack of {size} bytes")
    return {"size": size, "data": data, "dyn_size": used}


def _weight_struct(cursor: Cursor, fields: Fields) -> None:
    word = cursor.integer(8, "weight")
    fields["weight_struct"] = {
        "var1_dw": word & 0xFFFFFFFF,
        "var2_w": word >> 32 & 0xFFFF,
        "var3_w": word >> 48,
    }
