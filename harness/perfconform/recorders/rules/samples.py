"""What holds for any sample, whether or not a step can name the event that caused it."""

from collections.abc import Iterator
from functools import lru_cache

from perfconform.common.versions import series
from perfconform.evidence.conditions import WORKLOAD
from perfconform.evidence.events import BREAKPOINT, HARDWARE, TRACEPOINT
from perfconform.evidence.schema import Machine
from perfconform.perfdata import Record, RecordType
from perfconform.perfdata.constants import MISC_CPUMODE_MASK
from perfconform.perfdata.meanings import meaning
from perfconform.recorders.rules.base import MAN_PAGE, compare, outside, uapi, value_of, wrong_field
from perfconform.recorders.rules.expected_samples import FAULTS, is_exact
from perfconform.recorders.rules.run import KERNEL, USER, Run, Who
from perfconform.recorders.rules.sample_fields import UPPER_HALF, kernel_text
from perfconform.recorders.rules.sampled import (
    FAST_TICK,
    Sampled,
    actors_samples,
    clock_of,
    in_kernel,
    sampled,
    window,
)
from perfconform.recorders.rules.stacks import (
    CONTEXT_DEFERRED,
    CONTEXT_KERNEL,
    CONTEXT_USER,
    chain_differs,
)
from perfconform.recorders.scenarios.steps.series import Loop
from perfconform.recorders.scenarios.steps.tasks import Exec, Spin
from perfconform.results.rule import Check, Level, Policy, Skipped, rule

_ENOUGH_PERIODS = 10
_LONGEST_SKIP = 1_000_000_000
_NO_DATA_SOURCE = [0x5080021, 0x1E05080021]
"""PERF_MEM_NA, before and after it gained a level number."""


@rule("samples.busy-thread", Level.REQUIRED, source=uapi("PERF_RECORD_SAMPLE"), needs=("event",))
def samples_busy_thread(run: Run) -> Iterator[Check]:
    """A followed thread that spins has samples, with its process id, in code that it has mapped."""
    frequency = max(map(int, run.options.values("frequency")), default=0)
    start = next((act for act in run.acts(Exec) if act.role == WORKLOAD), None)
    replaced = {act.task.pid for act in run.acts(Exec) if act is not start}
    for spin in run.acts(Spin):
        if not run.hears(spin) or run.options.values("event") == ["dummy"]:
            continue
        who = run.who(spin.task.tid)
        samples = [
            s for s in run.of_type(RecordType.SAMPLE) if s.fields.get("tid") == spin.task.tid
        ]
        if not samples and frequency * spin.times >= _ENOUGH_PERIODS * 1000:
            yield who.finding(
                f"{who} spun for {spin.times} ms at {frequency} Hz and has no sample",
                "SAMPLE",
                missing=1,
            )
        # Its samples may also be of later steps, in code that those have mapped.
        code = {*spin.maps, *(m for m in run.history.maps[spin.task.pid] if "x" in m.permissions)}
        for sample in samples:
            ip = sample.fields.get("ip") if sample.misc & MISC_CPUMODE_MASK == USER else None
            checkable = ip is not None and spin.task.pid not in replaced
            if checkable and not any(ip in range(m.start, m.end) for m in code):
                yield wrong_field(sample, who, "ip", f"{ip:#x}", "an address in its code")
            yield compare(sample, who, {"pid": [spin.task.pid]})


@rule(
    "samples.chosen-only",
    Level.REQUIRED,
    source="perf_event_open(2), pid and cpu",
    policy=Policy.BY_CHANCE,
)
def samples_chosen_only(run: Run) -> Iterator[Check]:
    """No sample is of a thread or a CPU that the flags leave out."""
    left_out = {act.task.tid for act in run.acts(Spin, Loop) if run.follows(act.role) is False}
    cpus = [int(cpu) for cpu in run.options.values("cpu")]
    # Only the rules on steps can tell which tasks a recording of whole CPUs has met.
    knows_all = run.scenario.has_series and not run.options.cpu_wide
    for sample in run.of_type(RecordType.SAMPLE) if left_out or cpus or knows_all else ():
        tid = sample.fields.get("tid", -1)
        is_stranger = knows_all and tid not in (*run.roles, *run.population, -1)
        if tid in left_out or is_stranger:
            yield wrong_field(sample, run.who(tid), "tid", str(tid), "a chosen thread")
        else:
            yield compare(sample, run.who(tid), {"cpu": cpus} if cpus else {})


@rule(
    "samples.consistent",
    Level.REQUIRED,
    source=f"{MAN_PAGE}, PERF_RECORD_SAMPLE",
    policy=Policy.BY_CHANCE,
)
def samples_consistent(run: Run) -> Iterator[Check]:
    """Any sample of an actor has its process, a mode that the event counts and that suits its
    address, a time within the recording, and a call chain that starts where it was taken. One
    of the idle task is in the kernel, and has its clock's period."""
    pids = {act.task.tid: act.task.pid for act in run.evidence.acts}
    for source, sample in actors_samples(run):
        who, sampling = run.who(sample["tid"]), run.evidence.sampling
        times = window(clock_of(source.attribute), sampling.began, sampling.ended)
        yield (
            compare(sample, who, {"pid": [pids[sample["tid"]]], "res": [0]})
            or outside(sample, who, "time", times, "the recording")
            or _mode(run, source, sample, who)
            or _start_of_chain(run, source, sample, who)
        )
    # In a pid namespace any task from outside has id 0 too, and a user's machine may be in one.
    for source in () if run.evidence.pid_namespace or run.evidence.bystanders else sampled(run):
        for sample in source.of_thread(0) if source.event.is_clock else ():
            yield _of_idle_task(run, source, sample)


def _of_idle_task(run: Run, source: Sampled, sample: Record) -> Check:
    who, text = Who("the idle task"), kernel_text(run)
    right = {"pid": [0], "header.misc": [KERNEL]}
    if source.period >= FAST_TICK:
        right["period"] = [source.period]
    half = range(UPPER_HALF, 2 * UPPER_HALF) if text and text.start >= UPPER_HALF else None
    return compare(sample, who, right) or outside(sample, who, "ip", half, "the kernel's addresses")


def _mode(run: Run, source: Sampled, sample: Record, who: Who) -> Check:
    """A hardware counter's interrupt can come late, in another mode. Some kernels count a
    tracepoint in a mode that its attribute excludes."""
    kernel, attribute = in_kernel(sample), source.attribute
    mode = "kernel" if kernel else "user"
    if source.event.type not in (HARDWARE, TRACEPOINT) and attribute[f"exclude_{mode}"]:
        expected = f"another mode, since its attribute has exclude_{mode}"
        return wrong_field(sample, who, "header.misc", mode, expected, "the mode")
    text = kernel_text(run)
    modes = [KERNEL, USER]
    if text and text.start >= UPPER_HALF and "ip" in sample.fields:
        modes = [KERNEL if sample["ip"] >= UPPER_HALF else USER]
    if (actual := sample.misc & MISC_CPUMODE_MASK) in modes or source.event.type == HARDWARE:
        return None
    expected = " or ".join(map(_mode_name, modes)) + ", given its ip"
    return wrong_field(sample, who, "header.misc", _mode_name(actual), expected, "cpumode")


def _mode_name(mode: int) -> str:
    return meaning("SAMPLE", "misc", mode) or "UNKNOWN"


def _start_of_chain(run: Run, source: Sampled, sample: Record, who: Who) -> Check:
    event, kernel = source.event, in_kernel(sample)
    interrupts = event.is_clock or event.name in FAULTS or event.type == BREAKPOINT
    left_out = source.attribute["exclude_callchain_kernel" if kernel else "exclude_callchain_user"]
    chain = sample.fields.get("callchain")
    if chain is None or not interrupts or left_out or chain[:1] == [CONTEXT_DEFERRED]:
        return None
    if not kernel and chain == [CONTEXT_USER] and _has_no_user_frames(run.evidence.machine):
        return None
    right = [CONTEXT_KERNEL if kernel else CONTEXT_USER, sample.fields.get("ip", 0)]
    return chain_differs(sample, who, chain, right, whole=False)


def _has_no_user_frames(machine: Machine) -> bool:
    """Such a kernel writes the mark for user frames, and not even the sampled address after it."""
    return machine.architecture == "s390x" and series(machine.release) < (6, 7)


@rule(
    "samples.period",
    Level.REQUIRED,
    source=f"{MAN_PAGE}, PERF_SAMPLE_PERIOD",
    policy=Policy.BY_CHANCE,
)
def samples_period(run: Run) -> Iterator[Check]:
    """A sample's period is that of its event. It is 1 for a software event that counts things,
    since the kernel then samples each. At a frequency it is never 0. A clock of over 10 kHz may
    skip ticks, and add them to a sample's period."""
    for source, sample in actors_samples(run):
        event = source.event
        if _adds_skipped_ticks(source, sample):
            yield None
            continue
        by_ones = is_exact(event) or event.name in (*FAULTS, "context-switches")
        is_known = by_ones or event.is_clock or event.type == HARDWARE
        if is_known and source.period and "period" in sample.fields:
            allowed = [1, source.period] if by_ones else [source.period]
            yield compare(sample, run.who(sample["tid"]), {"period": allowed})
        elif "period" not in sample.fields:
            yield Skipped("the samples hold no period, so that of the attribute counts")
        elif by_ones and sample["period"] == 0:
            yield wrong_field(sample, run.who(sample["tid"]), "period", "0", "at least 1")


def _adds_skipped_ticks(source: Sampled, sample: Record) -> bool:
    tick, period = source.period, sample.fields.get("period", 0)
    if not (source.event.is_clock and 0 < tick < FAST_TICK and period > tick) or period % tick:
        return False
    return period < _LONGEST_SKIP and (not sample.time or _had_the_time(source, sample["tid"]))


@lru_cache(maxsize=16)
def _had_the_time(source: Sampled, tid: int) -> bool:
    """Whether a thread's periods add up to no more than the time between its samples allows."""
    first, *later = source.of_thread(tid)
    span = (later or [first])[-1].fields.get("time", 0) - first.fields.get("time", 0)
    return bool(sum(sample["period"] for sample in later) <= 1.25 * span + FAST_TICK)


@rule(
    "samples.nothing-invented",
    Level.REQUIRED,
    source=uapi("PERF_SAMPLE_WEIGHT, _DATA_SRC, _TRANSACTION, _STREAM_ID"),
    policy=Policy.BY_CHANCE,
    needs=("weight", "transaction"),
)
def samples_nothing_invented(run: Run) -> Iterator[Check]:
    """Without a hardware counter a sample has no weight, data source or transaction. Without
    inheritance its stream id is an id of its event."""
    for source, sample in actors_samples(run):
        weights = ["weight"]
        if isinstance(sample.fields.get("weight"), dict):
            weights = [f"weight.{part}" for part in sample["weight"]]
        allowed = {"data_src": _NO_DATA_SOURCE, "transaction": [0]} | {w: [0] for w in weights}
        if _may_be_shifted(sample):
            allowed = {}  # each of them lies after the stack
        if source.attribute.ids and not source.attribute["inherit"]:
            allowed["stream_id"] = source.attribute.ids
        present = [field for field in allowed if value_of(sample, field) is not None]
        if present and source.event.type != HARDWARE:
            yield compare(sample, run.who(sample["tid"]), allowed)


def _may_be_shifted(sample: Record) -> bool:
    """An exiting task has user registers and no stack. Linux 6.1 then writes the dump's dynamic
    size all the same, over the field that follows: see `perf_output_sample_ustack`."""
    stack, registers = sample.fields.get("stack_user"), sample.fields.get("regs_user")
    is_empty = stack and registers and registers["abi"] and not stack["size"]
    return bool(is_empty) and in_kernel(sample)
