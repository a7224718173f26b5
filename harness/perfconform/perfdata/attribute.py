"""`struct perf_event_attr`, and the table that says which attribute a record belongs to."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from perfconform.perfdata import sample
from perfconform.perfdata.constants import (
    BRANCH_COUNTERS,
    LAST_KERNEL_TYPE,
    RECORD_HEADER_SIZE,
    ByteOrder,
    RecordType,
)
from perfconform.perfdata.excerpt import annotate
from perfconform.perfdata.fields import (
    I32,
    U16,
    U32,
    U64,
    Cursor,
    Layout,
    Span,
    bitfields,
    built,
    with_bitfields,
)

FIRST_SIZE = 64
"""The size of the first published attribute, which a `size` of 0 also means."""

MOST_ATTRIBUTES = 1 << 16
"""perf reads no more than this either."""

LAYOUT: Layout = {
    "type": U32,
    "size": U32,
    "config": U64,
    "sample_period": U64,
    "sample_type": U64,
    "read_format": U64,
    "flags": U64,
    "wakeup_events": U32,
    "bp_type": U32,
    "config1": U64,
    "config2": U64,
    "branch_sample_type": U64,
    "sample_regs_user": U64,
    "sample_stack_user": U32,
    "clockid": I32,
    "sample_regs_intr": U64,
    "aux_watermark": U32,
    "sample_max_stack": U16,
    "reserved_2": U16,
    "aux_sample_size": U32,
    "aux_action": U32,
    "sig_data": U64,
    "config3": U64,
    "config4": U64,
    "sample_simd_regs_enabled": U16,
    "sample_simd_pred_reg_qwords": U16,
    "sample_simd_vec_reg_qwords": U16,
    "reserved_4": U16,
    "sample_simd_pred_reg_intr": U32,
    "sample_simd_pred_reg_user": U32,
    "sample_simd_vec_reg_intr": U64,
    "sample_simd_vec_reg_user": U64,
}
KNOWN_SIZE = sum(kind.least for kind in LAYOUT.values())

_FLAG_NAMES = """
    disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle mmap comm
    freq inherit_stat enable_on_exec task watermark precise_ip mmap_data sample_id_all exclude_host
    exclude_guest exclude_callchain_kernel exclude_callchain_user mmap2 comm_exec use_clockid
    context_switch write_backward namespaces ksymbol bpf_event aux_output cgroup text_poke build_id
    inherit_thread remove_on_exec sigtrap defer_callchain defer_output
"""
FLAGS = {name: 2 if name == "precise_ip" else 1 for name in _FLAG_NAMES.split()}


@dataclass(unsafe_hash=True)
class Attribute:
    """One event. `attribute["sample_type"]` is a field or a flag, and 0 if the file predates it."""

    offset: int
    raw: bytes = field(repr=False)
    byte_order: ByteOrder = field(repr=False)
    ids: list[int] = field(default_factory=list, compare=False)
    name: bytes | None = field(default=None, compare=False)
    """The event's name, where the file has one."""

    @cached_property
    def fields(self) -> dict[str, int]:
        fields = self._cursor().struct(LAYOUT)
        return fields | bitfields(fields["flags"], FLAGS, self.byte_order)

    def __getitem__(self, name: str) -> int:
        return self.fields[name]

    def replace(self, **changes: Any) -> "Attribute":
        """A copy with other fields, flags, `ids` or `name`. A new `size` pads or cuts it."""
        ids, name = changes.pop("ids", self.ids), changes.pop("name", self.name)
        if unknown := changes.keys() - self.fields.keys():
            raise ValueError(f"an attribute has no field {min(unknown)}")
        size = changes["size"] or FIRST_SIZE if "size" in changes else len(self.raw)
        if size < FIRST_SIZE:
            raise ValueError(f"an attribute has at least {FIRST_SIZE} bytes, not {size}")
        fields = self.fields | changes
        fields["flags"] = with_bitfields(fields["flags"], FLAGS, self.byte_order, changes)
        raw = built(LAYOUT, fields, self.byte_order) + self.raw[KNOWN_SIZE:]
        copy = Attribute(self.offset, raw.ljust(size, b"\0")[:size], self.byte_order, [*ids], name)
        if lost := [
            key for key, value in changes.items() if key in LAYOUT and value and not copy[key]
        ]:
            raise ValueError(f"{lost[0]} lies past the end of an attribute of {size} bytes")
        return copy

    def offset_of(self, name: str) -> int:
        """The file offset of a field, or of the word that holds a flag."""
        name = "flags" if name in FLAGS else name
        return self.offset + {span.name: span.start for span in self.spans()}[name]

    def excerpt(self, name: str) -> tuple[str, ...]:
        """Annotated bytes around a field."""
        spans = [span for span in self.spans() if span.end <= len(self.raw)]
        return annotate(self.raw, self.offset, spans, self.offset_of(name) - self.offset)

    def _cursor(self, spans: list[Span] | None = None) -> Cursor:
        padded = self.raw.ljust(KNOWN_SIZE, b"\0")
        return Cursor(
            padded, self.byte_order, 0, KNOWN_SIZE, None if spans is None else spans.append
        )

    def spans(self) -> list[Span]:
        spans: list[Span] = []
        self._cursor(spans).struct(LAYOUT)
        return spans


def declared_size(raw: bytes, order: ByteOrder) -> int:
    """The size that the attribute at the start of `raw` says it has."""
    return int.from_bytes(raw[4:8], order) or FIRST_SIZE


class EventTable:
    """The attributes known so far. In pipe mode it grows as the stream is read."""

    def __init__(self, attributes: Iterable[Attribute] = ()) -> None:
        self.attributes: list[Attribute] = []
        self.shapes: list[sample.Shape] = []
        self.index_of_id: dict[int, int] = {}
        for attribute in attributes:
            self.add(attribute)

    def add(self, attribute: Attribute) -> None:
        for id in attribute.ids:
            self.index_of_id.setdefault(id, len(self.attributes))
        self.attributes.append(attribute)
        self.shapes.append(sample.shape_of(attribute.fields))

    def add_id(self, index: int, id: int) -> None:
        if index < len(self.attributes) and id not in self.index_of_id:
            self.index_of_id[id] = index
            self.attributes[index].ids.append(id)

    def group(self, leader: int, size: int) -> None:
        """If one event of a group counts on branches, the branch stacks of all have counters."""
        members = self.attributes[leader : leader + size]
        if any(member["branch_sample_type"] & BRANCH_COUNTERS for member in members):
            for index, member in enumerate(members, start=leader):
                branches = member["branch_sample_type"] | BRANCH_COUNTERS
                self.shapes[index] = sample.shape_of(
                    member.fields | {"branch_sample_type": branches}
                )

    def name(self, id: int | None, position: int | None, name: bytes) -> None:
        """Name the attribute that has this id or, failing that, this position."""
        index = position if id is None else self.index_of_id.get(id, position)
        if index is not None and index < len(self.attributes):
            self.attributes[index].name = name

    def resolve(self, type: int, raw: bytes, order: ByteOrder) -> int | None:
        """The index of the attribute that a record belongs to."""
        if not self.attributes or not 0 < type <= LAST_KERNEL_TYPE:
            return None
        # Every attribute must keep the id at the same place, so the first one speaks for all.
        first = self.shapes[0]
        if type == RecordType.SAMPLE:
            at = first.id_from_start
        else:
            at = first.id_from_end and len(raw) - first.id_from_end
        if len(self.attributes) == 1 or not RECORD_HEADER_SIZE <= at <= len(raw) - 8:
            return 0
        id = int.from_bytes(raw[at : at + 8], order)
        # Synthesized records have id 0, and the layout of the first attribute.
        return self.index_of_id.get(id, None if id else 0)
