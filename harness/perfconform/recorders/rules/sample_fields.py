"""What each sample holds, against the event that caused it."""

import errno
import struct
from collections.abc import Iterator, Mapping
from itertools import pairwise

from perfconform.common.grouping import by
from perfconform.evidence.events import BREAKPOINT, HARDWARE, TRACEPOINT
from perfconform.evidence.schema import Act
from perfconform.evidence.series import PERF_CLOCK
from perfconform.perfdata import Record
from perfconform.perfdata.fields import STRUCT_PREFIX
from perfconform.recorders.rules.base import (
    CLOCK_SLACK,
    MAN_PAGE,
    compare,
    outside,
    uapi,
    wrong_field,
)
from perfconform.recorders.rules.expected import paired
from perfconform.recorders.rules.expected_samples import FAULTS, Caused, Round, caused, payload_of
from perfconform.recorders.rules.run import KERNEL, TRACKING, USER, Run, is_a
from perfconform.recorders.rules.sampled import clock_of, in_kernel, window
from perfconform.recorders.scenarios.steps.series import Call, Touch, Work, Write
from perfconform.results.rule import Check, Level, rule

UPPER_HALF = 1 << 63
_EXACT_IP = 1 << 14
_ABI_64 = 2
_FOR_UNWINDING = ("ip", "sp", "bp")
_WORD = (1 << 64) - 1
_FAR_AHEAD = 30_000


def user_ip(known: Caused) -> int:
    """A fault and an execution breakpoint stop at their instruction, the others after it."""
    act, series, _ = known.round
    if is_a(act, Work):
        return int(known.sample["ip"])
    if is_a(act, Write) and series.stops_before_write:
        return series.ip
    return series.ip if is_a(act, Touch, Call) and series.system_call is None else series.next_ip


def kernel_text(run: Run) -> range | None:
    symbols = run.evidence.kernel.symbols
    start, end = symbols.get("_stext"), symbols.get("_etext")
    return range(start, end) if start and end else None


@rule("samples.place", Level.REQUIRED, source=uapi("PERF_SAMPLE_IP, PERF_SAMPLE_CPU, cpumode"))
def samples_place(run: Run) -> Iterator[Check]:
    """A sample has the instruction, the mode and the CPU in which its event happened."""
    for known in caused(run):
        source, sample, (act, series, _), who = known
        modes = [USER] if series.system_call is None or is_a(act, Work) else [KERNEL]
        if source.event.type == TRACEPOINT:
            modes = [USER, KERNEL]  # older kernels give a system call's tracepoint the caller's
        elif source.event.type == HARDWARE:
            modes = [USER, USER | _EXACT_IP]
        cpus = act.cpus or range(run.evidence.machine.cpus_present)
        wrong = compare(sample, who, {"header.misc": modes, "cpu": cpus, "res": [0]})
        if in_kernel(sample) and is_a(act, Touch) and run.evidence.sampling.fault_frames:
            yield wrong or compare(sample, who, {"ip": run.evidence.sampling.fault_frames[:1]})
        elif in_kernel(sample):
            yield wrong or outside(sample, who, "ip", kernel_text(run), "the kernel's text")
        else:
            yield wrong or compare(sample, who, {"ip": [user_ip(known)]})


@rule("samples.time", Level.REQUIRED, source=f"{MAN_PAGE}, PERF_SAMPLE_TIME and use_clockid")
def samples_time(run: Run) -> Iterator[Check]:
    """A sample's time lies within the step that caused it, on the clock that its attribute names,
    after that of the event before, and between the kernel's records of the other steps."""
    timed = (known for known in caused(run) if known.sample.time is not None)
    for own in by(lambda known: (id(known.source), id(known.round.act)), timed).values():
        source, _, (act, series, _), who = own[0]
        clock = clock_of(source.attribute)
        times = window(clock, series.began, series.ended)
        yield from (outside(k.sample, who, "time", times, f"its step, by {clock}") for k in own)
        yield from _among_records(run, own)
        if clock == PERF_CLOCK and len(act.cpus) > 1:
            continue
        own.sort(key=lambda known: known.round.number or 0)
        gaps = [(b.sample["time"] - a.sample["time"], b.sample) for a, b in pairwise(own)]
        is_fine = clock != PERF_CLOCK and not run.evidence.sampling.coarse_clocks
        for gap, sample in gaps:
            if gap < is_fine:
                expected = f"a time after that of the event before, {sample['time'] - gap}"
                yield wrong_field(sample, who, "time", str(sample["time"]), expected)


def _among_records(run: Run, of_step: list[Caused]) -> Iterator[Check]:
    """A reader sorts by time, so this decides which name and which maps a sample gets."""
    source, _, (act, _, _), who = of_step[0]
    samples = sorted((known.sample for known in of_step), key=lambda sample: sample["time"])
    for record, due in paired(run, *TRACKING):
        is_before = due.act.ended <= act.began
        if record.time is None or not (is_before or act.ended <= due.act.began):
            continue
        sample = samples[0 if is_before else -1]
        cpus = _cpus(sample.fields, act) | _cpus(record.sample_id, due.act)
        slack = CLOCK_SLACK if clock_of(source.attribute) == PERF_CLOCK and len(cpus) != 1 else 0
        lead = sample["time"] - record.time if is_before else record.time - sample["time"]
        if lead < -slack:
            side, step = "after" if is_before else "before", f"{due.act.verb}: {due.act.role}"
            expected = f"one {side} {record.time}, which the {record} has for `{step}`"
            yield wrong_field(sample, who, "time", str(sample["time"]), expected)
            return


def _cpus(fields: Mapping[str, int], act: Act) -> set[int]:
    """Those on which a record can have been written. Two stand for any."""
    return {fields["cpu"]} if "cpu" in fields else set(act.cpus or (0, 1))


@rule(
    "samples.address",
    Level.REQUIRED,
    source=f"{MAN_PAGE}, PERF_SAMPLE_ADDR and the page sizes",
    needs=("data",),
)
def samples_address(run: Run) -> Iterator[Check]:
    """A sample has the address that was touched or watched, and the physical address and the page
    sizes of that moment: 0 where there is no page yet."""
    for source, sample, round, who in caused(run):
        event, series = source.event, round.series
        allowed = {"addr": [0], "phys_addr": [0], "data_page_size": [0]}
        if event.type == HARDWARE:
            allowed = {}
        elif event.type == BREAKPOINT or event.name in FAULTS:
            allowed["addr"] = [event.address or _touched(sample, round)]
        if event.type == BREAKPOINT or event.name == "minor-faults":
            allowed["data_page_size"] = [series.page_size]
            index = round.number if series.stride else 0
            allowed["phys_addr"] = list(series.physical[index:][:1] if index is not None else ())
        allowed["code_page_size"] = [
            series.page_size << bits for bits in (range(20) if in_kernel(sample) else [0])
        ]
        if fields := {
            name: right for name, right in allowed.items() if right and name in sample.fields
        }:
            yield compare(sample, who, fields)


def _touched(sample: Record, round: Round) -> int:
    """Where the round is not known, the step's address that lies nearest to the sample's."""
    if round.value is not None:
        return round.value
    series = round.series
    number = (sample.fields.get("addr", 0) - series.first + series.stride // 2) // series.stride
    return series.first + min(max(number, 0), series.count - 1) * series.stride


@rule(
    "samples.registers",
    Level.REQUIRED,
    source=uapi("PERF_SAMPLE_REGS_USER, _REGS_INTR"),
    needs=("user-regs", "intr-regs"),
)
def samples_registers(run: Run) -> Iterator[Check]:
    """A sample has the registers that were asked for or that unwinding needs, with their values."""
    unwinds = run.options.last("call-graph-mode").startswith("dwarf")
    for known in caused(run):
        _, sample, (_, series, number), _ = known
        truth = {
            r.number: (r.name, r.first + (number or 0) * r.stride & _WORD)
            for r in series.registers
            if number is not None or not r.stride
        } | {series.ip_register: ("ip", user_ip(known))}
        if "regs_user" in sample.fields:
            needed = _asked(run, "user-regs", truth) | set(_FOR_UNWINDING if unwinds else ())
            yield _registers(known, "regs_user", truth, needed)
        if "regs_intr" in sample.fields:
            if in_kernel(sample):
                truth = {series.ip_register: ("ip", sample["ip"])}
            wrong = _registers(known, "regs_intr", truth, _asked(run, "intr-regs", truth))
            yield wrong or _kernels_stack_pointer(run, known)


def _kernels_stack_pointer(run: Run, known: Caused) -> Check:
    """Of the kernel's other registers nothing is known."""
    sample, text = known.sample, kernel_text(run)
    mask = known.source.attribute["sample_regs_intr"]
    bit = next((r.number for r in known.round.series.registers if r.name == "sp"), None)
    has_own_half = text is not None and text.start >= UPPER_HALF
    if bit is None or not (mask >> bit & 1 and in_kernel(sample) and has_own_half):
        return None
    index = (mask & (1 << bit) - 1).bit_count()
    if (value := sample["regs_intr"]["regs"][index]) >= UPPER_HALF:
        return None
    where, right = f"regs_intr.regs[{index}]", "an address of the kernel's"
    return wrong_field(sample, known.who, where, hex(value), right, "register sp")


def _asked(run: Run, feature: str, truth: dict[int, tuple[str, int]]) -> set[str]:
    names = {name.lower().replace("pc", "ip") for name in run.options.values(feature)}
    return {name for name, _ in truth.values() if names & {name, ""}}


def _registers(
    known: Caused, field: str, truth: dict[int, tuple[str, int]], needed: set[str]
) -> Check:
    sample, who = known.sample, known.who
    mask, dump = known.source.attribute[f"sample_{field}"], sample[field]
    if dump["abi"] & 3 != _ABI_64:
        return wrong_field(sample, who, f"{field}.abi", str(dump["abi"]), f"{_ABI_64}, for 64 bits")
    for bit, (name, right) in truth.items():
        index = (mask & (1 << bit) - 1).bit_count()
        if not mask >> bit & 1:
            if name in needed:
                return wrong_field(sample, who, field, f"without {name}", "that register")
        elif (value := dump["regs"][index]) != right:
            where = f"{field}.regs[{index}]"
            return wrong_field(sample, who, where, hex(value), hex(right), f"register {name}")
    return None


@rule("samples.payload", Level.REQUIRED, source=f"{MAN_PAGE}, PERF_SAMPLE_RAW; the format file")
def samples_payload(run: Run) -> Iterator[Check]:
    """A tracepoint's raw data holds its type, the thread, and the system call's arguments or
    its result."""
    for source, sample, round, who in caused(run):
        payload = source.payload(sample)
        if source.format is None or not payload:
            continue
        truth = {"common_type": [source.format.id or 0], **payload_of(source.event, round)}
        if not run.evidence.pid_namespace:
            truth["common_pid"] = [round.act.task.tid]
        if round.value is not None and _is_no_process(run, round.value):
            truth["ret"] = [-errno.ESRCH & _WORD]
        for name in filter(payload.__contains__, truth):
            words = _words(sample, payload[name], len(truth[name]))
            if words != truth[name]:
                actual, expected = (", ".join(map(str, own)) for own in (words, truth[name]))
                yield wrong_field(sample, who, "raw", actual, expected, f"the field {name}")
        yield None


def _is_no_process(run: Run, pid: int) -> bool:
    """Ids are given out in turn, so one far ahead of the last is free unless a task had it."""
    is_far_ahead = pid > run.evidence.live.last_pid + _FAR_AHEAD
    return is_far_ahead and pid not in run.population and not run.evidence.bystanders


def _words(sample: Record, data: bytes, number: int) -> list[int]:
    code = {1: "B", 2: "H", 4: "I", 8: "Q"}.get(len(data) // number)
    if code is None or len(data) % number:
        return list(data)
    return list(struct.unpack(f"{STRUCT_PREFIX[sample.byte_order]}{number}{code}", data))
