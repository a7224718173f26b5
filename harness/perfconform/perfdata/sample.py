"""The layouts that an attribute decides: samples, counter values and the sample-id trailer."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from perfconform.perfdata.constants import (
    BRANCH_COUNTERS,
    BRANCH_HW_INDEX,
    RECORD_HEADER_SIZE,
    REGS_ABI_SIMD,
    ReadFormat,
    SampleType,
)
from perfconform.perfdata.fields import (
    I32,
    U32,
    U64,
    Codec,
    Kind,
    Layout,
    Malformed,
    Values,
    array,
    bitfields,
    converted,
    group,
    sized,
    steps,
    with_bitfields,
)

BRANCH_FLAGS = {
    "mispred": 1,
    "predicted": 1,
    "in_tx": 1,
    "abort": 1,
    "cycles": 16,
    "type": 4,
    "spec": 2,
    "new_type": 4,
    "priv": 3,
}

TRAILER: Mapping[SampleType, Layout] = {
    SampleType.TID: {"pid": I32, "tid": I32},
    SampleType.TIME: {"time": U64},
    SampleType.ID: {"id": U64},
    SampleType.STREAM_ID: {"stream_id": U64},
    SampleType.CPU: {"cpu": U32, "res": U32},
    SampleType.IDENTIFIER: {"identifier": U64},
}


@dataclass(frozen=True, eq=False)
class Shape:
    """All that an attribute says about records. Attributes that say the same share one object."""

    sample: Layout
    trailer: Kind
    read_format: int
    branch_sample_type: int
    registers: Mapping[str, int]
    open_ended: bool
    """It has bits newer than this reader, so the length of a sample cannot be told."""
    trailer_size: int
    from_start: Mapping[str, int]
    """The offset in a sample of each field that has no variable one before it."""
    from_end: Mapping[str, int]
    """How far before the end of any other record each field of the trailer starts."""

    @property
    def id_from_start(self) -> int:
        return self.from_start.get("identifier") or self.from_start.get("id", 0)

    @property
    def id_places(self) -> tuple[int, int]:
        return self.id_from_start, self.id_from_end

    @property
    def id_from_end(self) -> int:
        return self.from_end.get("identifier") or self.from_end.get("id", 0)


def shape_of(attr: Mapping[str, int]) -> Shape:
    return _shape(
        attr["sample_type"],
        attr["read_format"],
        attr["branch_sample_type"],
        attr["sample_regs_user"].bit_count(),
        attr["sample_regs_intr"].bit_count(),
        bool(attr["sample_id_all"]),
    )


@lru_cache(maxsize=256)
def _shape(
    sample_type: int, read_format: int, branches: int, user: int, intr: int, id_all: bool
) -> Shape:
    weight = _WEIGHT_STRUCT if sample_type & SampleType.WEIGHT_STRUCT else U64
    in_order: Mapping[SampleType, Layout] = {
        SampleType.IDENTIFIER: {"identifier": U64},
        SampleType.IP: {"ip": U64},
        SampleType.TID: {"pid": I32, "tid": I32},
        SampleType.TIME: {"time": U64},
        SampleType.ADDR: {"addr": U64},
        SampleType.ID: {"id": U64},
        SampleType.STREAM_ID: {"stream_id": U64},
        SampleType.CPU: {"cpu": U32, "res": U32},
        SampleType.PERIOD: {"period": U64},
        SampleType.READ: {"values": counter_values(read_format)},
        SampleType.CALLCHAIN: {"callchain": array(U64, U64)},
        SampleType.RAW: {"raw": sized(U32)},
        SampleType.BRANCH_STACK: {"branch_stack": _branch_stack(branches)},
        SampleType.REGS_USER: {"regs_user": _registers(user)},
        SampleType.STACK_USER: {"stack_user": steps(_user_stack, 8)},
        SampleType.WEIGHT | SampleType.WEIGHT_STRUCT: {"weight": weight},
        SampleType.DATA_SRC: {"data_src": U64},
        SampleType.TRANSACTION: {"transaction": U64},
        SampleType.REGS_INTR: {"regs_intr": _registers(intr)},
        SampleType.PHYS_ADDR: {"phys_addr": U64},
        SampleType.CGROUP: {"cgroup": U64},
        SampleType.DATA_PAGE_SIZE: {"data_page_size": U64},
        SampleType.CODE_PAGE_SIZE: {"code_page_size": U64},
        SampleType.AUX: {"aux": sized(U64)},
    }
    sample = _selected(in_order, sample_type)
    trailer = _selected(TRAILER, sample_type if id_all else 0)
    trailer_size = sum(kind.least for kind in trailer.values())
    return Shape(
        sample=sample,
        trailer=group(**trailer),
        read_format=read_format,
        branch_sample_type=branches,
        registers={"regs_user": user, "regs_intr": intr},
        open_ended=sample_type > sum(SampleType)
        or ("values" in sample and read_format > sum(ReadFormat))
        or ("branch_stack" in sample and branches >= 2 * BRANCH_COUNTERS),
        trailer_size=trailer_size,
        from_start=_offsets(sample, RECORD_HEADER_SIZE),
        from_end={name: trailer_size - at for name, at in _offsets(trailer, 0).items()},
    )


def _selected(parts: Mapping[SampleType, Layout], bits: int) -> Layout:
    return {n: k for bit, part in parts.items() if bits & bit.value for n, k in part.items()}


def _offsets(layout: Layout, at: int) -> dict[str, int]:
    offsets = {}
    for name, kind in layout.items():
        offsets[name] = at
        if not kind.fixed:
            break
        at += kind.least
    return offsets


def counter_parts(read_format: int) -> tuple[Layout, Layout]:
    """The fields of `struct read_format` that come once, and those that follow each value."""

    def selected(**flags: ReadFormat) -> Layout:
        return {name: U64 for name, flag in flags.items() if read_format & flag}

    times = selected(
        time_enabled=ReadFormat.TOTAL_TIME_ENABLED, time_running=ReadFormat.TOTAL_TIME_RUNNING
    )
    return times, selected(id=ReadFormat.ID, lost=ReadFormat.LOST)


def counter_values(read_format: int) -> Kind:
    times, each = counter_parts(read_format)
    if read_format & ReadFormat.GROUP:
        return group(nr=U64, **times, cntr=array("nr", group(value=U64, **each)))
    return group(value=U64, **times, **each)


_BRANCH = converted(
    group(**{"from": U64, "to": U64, "flags": U64}),
    lambda entry, order: entry | bitfields(entry["flags"], BRANCH_FLAGS, order),
    lambda entry, order: (
        entry | {"flags": with_bitfields(entry["flags"], BRANCH_FLAGS, order, entry)}
    ),
)


def _branch_stack(branch_sample_type: int) -> Kind:
    index = {"hw_idx": U64} if branch_sample_type & BRANCH_HW_INDEX else {}
    counters = {"cntr": array("nr", U64)} if branch_sample_type & BRANCH_COUNTERS else {}
    return group(nr=U64, **index, lbr=array("nr", _BRANCH), **counters)


def _registers(count: int) -> Kind:
    def describe(codec: Codec, values: Values, _: Values) -> None:
        codec.struct({"abi": U64}, values)
        codec.struct({"regs": array(count if values["abi"] else 0, U64)}, values)
        if values["abi"] & REGS_ABI_SIMD:
            codec.struct(
                {"nr_vectors": U64, "vector_qwords": U64, "nr_pred": U64, "pred_qwords": U64},
                values,
            )
            words = values["nr_vectors"] * values["vector_qwords"]
            words += values["nr_pred"] * values["pred_qwords"]
            codec.struct({"data": array(words, U64)}, values)

    return steps(describe, 8)


def _user_stack(codec: Codec, values: Values, _: Values) -> None:
    codec.struct({"size": U64, "data": sized("size")}, values)
    if size := values["size"]:
        codec.struct({"dyn_size": U64}, values)
    if (used := values.get("dyn_size", 0)) > size:
        problem = f"says that {used} of its {size} bytes are in use"
        raise Malformed(codec.field, codec.at - 8, problem, f"dyn_size <= {size}", used)
    values["dyn_size"] = used


# Each byte order declares the three parts so that they are the same bits of the u64.
_WEIGHTS = {"var1_dw": 32, "var2_w": 16, "var3_w": 16}
_WEIGHT_STRUCT = converted(
    U64,
    lambda word, _: bitfields(word, _WEIGHTS, "little"),
    lambda weights, _: with_bitfields(0, _WEIGHTS, "little", {n: weights[n] for n in _WEIGHTS}),
)
