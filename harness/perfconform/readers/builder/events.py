"""Events: `struct perf_event_attr`, as of Linux 7.3."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from perfconform.readers.builder.blob import Blob, Values

ATTR = """
    type:u32 size:u32 config:u64 sample_period:u64 sample_type:u64 read_format:u64 flags:u64
    wakeup_events:u32 bp_type:u32 config1:u64 config2:u64 branch_sample_type:u64
    sample_regs_user:u64 sample_stack_user:u32 clockid:u32 sample_regs_intr:u64
    aux_watermark:u32 sample_max_stack:u16 _:u16 aux_sample_size:u32 aux_action:u32
    sig_data:u64 config3:u64 config4:u64
    simd_regs_enabled:u16 simd_pred_qwords:u16 simd_vec_qwords:u16 _:u16
    simd_pred_intr:u32 simd_pred_user:u32 simd_vec_intr:u64 simd_vec_user:u64
"""
FLAGS = """
    disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle
    mmap comm freq inherit_stat enable_on_exec task watermark precise_ip mmap_data sample_id_all
    exclude_host exclude_guest exclude_callchain_kernel exclude_callchain_user mmap2 comm_exec
    use_clockid context_switch write_backward namespaces ksymbol bpf_event aux_output cgroup
    text_poke build_id inherit_thread remove_on_exec sigtrap defer_callchain defer_output
"""
FLAG_WIDTHS = dict.fromkeys(FLAGS.split(), 1) | {"precise_ip": 2}
MASKS = {
    "sample_type": """
        IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER
        STACK_USER WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP
        DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT
    """,
    "read_format": "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST",
    "branch_sample_type": """
        USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK
        IND_JUMP CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS
    """,
}
REPORTED = ("type", "size", "config", "sample_period", "sample_type", "read_format", "flags", "ids")
UNKNOWN_BYTE = b"\xa5"


def write_attr(blob: Blob, event: Values) -> None:
    """Write as many bytes as the event's `size` says: fewer fields, or some that nobody knows."""
    end = len(blob) + event["size"]
    blob.write(ATTR, defaultdict(int, _numeric(event, blob)))
    blob.data[:] = blob.data[:end].ljust(end, UNKNOWN_BYTE)


def event_line(index: int, event: Values, *, named: bool) -> Values:
    numeric = _numeric(event, Blob("little"))
    name = {"name": event["name"]} if named else {}
    return {"kind": "event", "index": index} | name | {key: numeric[key] for key in REPORTED}


def _numeric(event: Values, blob: Blob) -> Values:
    masks = {key: _mask(bits.split(), event.get(key, ())) for key, bits in MASKS.items()}
    if unknown := set(event["flags"]) - set(FLAG_WIDTHS):
        raise ValueError(f"no such flags: {sorted(unknown)}")
    return event | masks | {"flags": blob.bitfields(FLAG_WIDTHS, dict.fromkeys(event["flags"], 1))}


def _mask(bits: Sequence[str], chosen: Iterable[str]) -> int:
    return sum(1 << bits.index(name) for name in chosen)
