"""`struct perf_event_attr`, and the event that one describes."""

from dataclasses import dataclass

from refperf.reader.damage import Malformed
from refperf.reader.layout import BitFields, ByteOrder, Cursor, fixed, parse

FIRST_SIZE = 64
LATEST_SIZE = 176

_LAYOUT = fixed("""
    type:I size:I config:Q sample_period:Q sample_type:Q read_format:Q flags:Q
    wakeup_events:I bp_type:I config1:Q config2:Q branch_sample_type:Q
    sample_regs_user:Q sample_stack_user:I clockid:i sample_regs_intr:Q
    aux_watermark:I sample_max_stack:H 2x aux_sample_size:I aux_action:I
    sig_data:Q config3:Q config4:Q
    sample_simd_regs_enabled:H sample_simd_pred_reg_qwords:H sample_simd_vec_reg_qwords:H 2x
    sample_simd_pred_reg_intr:I sample_simd_pred_reg_user:I
    sample_simd_vec_reg_intr:Q sample_simd_vec_reg_user:Q
""")

_FLAGS = BitFields(
    64,
    """
    disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle
    mmap comm freq inherit_stat enable_on_exec task watermark precise_ip:2 mmap_data
    sample_id_all exclude_host exclude_guest exclude_callchain_kernel exclude_callchain_user
    mmap2 comm_exec use_clockid context_switch write_backward namespaces ksymbol bpf_event
    aux_output cgroup text_poke build_id inherit_thread remove_on_exec sigtrap
    defer_callchain defer_output
    """,
)

Attr = dict[str, int]


@dataclass(eq=False)
class Event:
    """One event of a recording: its attribute, and the ids that its records carry."""

    attr: Attr
    """Every field and flag by its uapi name, a union by its first. Absent fields are 0."""
    ids: tuple[int, ...] = ()
    name: bytes = b""
    """Empty if the recording does not name it. `event_name` has a name for every event."""
    group_branch_bits: int = 0
    """The bits of `branch_sample_type` that apply to it because another of its group has them."""

    @property
    def sample_attr(self) -> Attr:
        """`attr`, as it decides the layout of samples."""
        return self.attr | {
            "branch_sample_type": self.attr["branch_sample_type"] | self.group_branch_bits
        }


def parse_attr(data: bytes, order: ByteOrder) -> Attr:
    """The attribute that `data` starts with. Fields newer than this reader are ignored."""
    if len(data) < FIRST_SIZE:
        raise Malformed(f"an attribute needs {FIRST_SIZE} bytes, and {len(data)} are left")
    size = int.from_bytes(data[4:8], order) or FIRST_SIZE
    if not FIRST_SIZE <= size <= len(data):
        raise Malformed(f"attr.size is {size}; it must be from {FIRST_SIZE} to {len(data)}")
    return attr_fields(data[:size], order)


def attr_fields(data: bytes, order: ByteOrder) -> Attr:
    """The same for bytes whose number is known, whatever their `size` says."""
    attr = parse([_LAYOUT], Cursor(data.ljust(LATEST_SIZE, b"\0"), order))
    flags = _FLAGS.split(attr["flags"], order)
    return attr | flags | {"flags": _FLAGS.join(flags)}
