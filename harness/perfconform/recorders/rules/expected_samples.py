"""The samples that each step causes, and which stored sample is which."""

import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from perfconform.common.grouping import by
from perfconform.evidence.events import ADDRESSES, BREAKPOINT, HARDWARE, TRACEPOINT, Event
from perfconform.evidence.schema import Act
from perfconform.evidence.series import Series
from perfconform.perfdata import Record, SampleType
from perfconform.recorders.rules.run import Run, Who, is_a
from perfconform.recorders.rules.sampled import Sampled, clock_of, in_kernel, sampled, window
from perfconform.recorders.scenarios.steps.series import Call, Loop, Syscall, Touch, Work, Write

FAULTS = ("page-faults", "minor-faults")
_OF_GETPGID = ("syscalls:sys_enter_getpgid", "syscalls:sys_exit_getpgid")
_OF_EVERY_CALL = "raw_syscalls:sys_enter"
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}


class Round(NamedTuple):
    """One event. Its number is None where all that is known is its step."""

    act: Act
    series: Series
    number: int | None

    @property
    def value(self) -> int | None:
        """The address that it wrote, or the argument of its system call."""
        if self.number is None and self.series.stride:
            return None
        return self.series.first + (self.number or 0) * self.series.stride


class Caused(NamedTuple):
    """A sample, and the event that it is of."""

    source: Sampled
    sample: Record
    round: Round
    who: Who


@dataclass(frozen=True)
class Ledger:
    """One thread's events of one kind: those that are due, and the samples that the file holds."""

    source: Sampled
    tid: int
    due: list[Round]
    required: list[Round]
    """Without those that may lie outside the recording, or be lost."""
    found: list[Record]

    @property
    def period(self) -> int:
        """0 under a frequency. If a software event's period is fixed and its samples hold it, the
        kernel samples every event."""
        holds_one = any(sample.fields.get("period") == 1 for sample in self.found)
        return 1 if holds_one and self.source.period else self.source.period

    @cached_property
    def pairs(self) -> list[tuple[Record, Round]]:
        by_value = by(lambda round: round.value, self.due)
        named = [by_value.get(_value_in(self.source, sample), []) for sample in self.found]
        unique = {id(rounds[0]) for rounds in named if len(rounds) == 1}
        if len(unique) < len(self.found) and self.period == 1:
            for rounds in (self.due, self.required):
                if len(rounds) == len(self.found):
                    return list(_in_order(self.found, rounds))
        steps = list({id(r.act): r._replace(number=None) for r in self.due}.values())
        return [
            (sample, rounds[0] if len(rounds) == 1 else steps[0])
            for sample, rounds in zip(self.found, named, strict=True)
            if len(rounds) == 1 or len(steps) == 1
        ]


def _in_order(samples: list[Record], rounds: list[Round]) -> Iterator[tuple[Record, Round]]:
    """The perf clocks of two CPUs need not agree, so times give the order on each CPU alone."""
    queues = list(by(lambda sample: sample.fields.get("cpu"), reversed(samples)).values())
    for round in rounds:
        queue = min(
            filter(None, queues),
            key=lambda own: (own[-1].fields.get("cpu") not in round.act.cpus, own[-1].time or 0),
        )
        yield queue.pop(), round


def _value_in(source: Sampled, sample: Record) -> int | None:
    if source.event.type != TRACEPOINT:
        return sample.fields.get("addr")
    payload = source.payload(sample)
    argument = payload.get("pid") or payload.get("args", b"")[:8]
    return int.from_bytes(argument, sample.byte_order) if argument else None


def loops(run: Run, *kinds: type[Loop]) -> Iterator[tuple[Act, Series]]:
    return ((act, act.series) for act in run.acts(*kinds) if act.series)


def causes(event: Event, act: Act) -> bool:
    """Whether each round of the act is one such event."""
    if event.name in FAULTS and is_a(act, Touch) and act.series:
        return event.counts_in(kernel=act.series.system_call is not None)
    if event.type == BREAKPOINT and event.counts_in(kernel=False):
        watches_writes = "w" in event.access and event.address == ADDRESSES["VARIABLE"]
        watches_calls = "x" in event.access and event.address == ADDRESSES["INSTRUCTION"]
        return (watches_writes and is_a(act, Write)) or (watches_calls and is_a(act, Call))
    return event.name in (*_OF_GETPGID, _OF_EVERY_CALL) and is_a(act, Syscall)


def is_exact(event: Event) -> bool:
    """Whether nothing but a step can cause it."""
    watches = event.type == BREAKPOINT and event.address in ADDRESSES.values()
    return watches or event.name in _OF_GETPGID


def counts(run: Run, event: Event, act: Act, series: Series) -> bool | None:
    """Whether the event is counted during an act. None where it may or may not be."""
    chosen = {int(cpu) for cpu in run.options.values("cpu")}
    elsewhere = chosen and act.cpus and chosen.isdisjoint(act.cpus)
    enabled = run.is_enabled(act)
    if act.phase == "before" or elsewhere or enabled is False or run.hears(act) is False:
        return False
    if event.cgroup.strip("/"):
        own = f"{series.cgroup}/"
        if not own.startswith(f"/{event.cgroup.strip('/')}/"):
            return False
    if run.scenario.unprivileged and series.system_call is not None:
        return None  # it may have had to settle for user space
    return enabled and run.hears(act, in_any_cgroup=True)


def payload_of(event: Event, round: Round) -> dict[str, list[int]]:
    """The words of a tracepoint's own fields, as far as they are known."""
    series, argument = round.series, round.value
    known = {"id" if event.name == _OF_EVERY_CALL else "__syscall_nr": [series.system_call or 0]}
    if argument is not None and event.name == _OF_EVERY_CALL:
        known["args"] = [argument, *series.arguments]
    elif argument is not None and event.name == _OF_GETPGID[0]:
        known["pid"] = [argument]
    return known


def _passes_filter(event: Event, round: Round) -> bool | None:
    """None unless the filter is comparisons of known fields with numbers, joined by `&&`."""
    payload, outcomes = payload_of(event, round), []
    for term in event.filter.split("&&") if event.filter else ():
        parts = re.fullmatch(rf"\s*(\w+)\s*({'|'.join(_COMPARISONS)})\s*([1-9]\d{{0,17}})\s*", term)
        if not parts or len(payload.get(parts[1], ())) != 1:
            return None
        outcomes.append(_COMPARISONS[parts[2]](payload[parts[1]][0], int(parts[3])))
    return all(outcomes)


@lru_cache(maxsize=2)
def ledgers(run: Run) -> list[Ledger]:
    """One for each sampling event and each actor that causes it, or has such samples."""
    found = []
    for source in sampled(run) if run.scenario.has_series else ():
        event = source.event
        steps = [(act, series) for act, series in loops(run, Loop) if causes(event, act)]
        if not (event.takes_samples and (steps or is_exact(event))):
            continue
        for tid in run.roles:
            own = [(act, series) for act, series in steps if act.task.tid == tid]
            due, required = [], []
            for act, series in own:
                counted = counts(run, event, act, series) and (_is_certain(source, series) or None)
                for number in range(series.count) if counted is not False else ():
                    round = Round(act, series, number)
                    if (passes := _passes_filter(event, round)) is not False:
                        due.append(round)
                        required += [round] if counted and passes else []
            samples = [s for s in source.of_thread(tid) if _is_of_a_step(source, s, own)]
            if own or samples:
                found.append(Ledger(source, tid, due, required, samples))
    return found


def must_be_sampled(run: Run, book: Ledger, round: Round) -> bool:
    """One sample of a tracepoint shows that this kernel counts it in the chosen mode."""
    event = book.source.event
    is_certain = _is_certain(book.source, round.series) or (event.type == TRACEPOINT and book.found)
    counted = is_certain and counts(run, event, round.act, round.series)
    return bool(counted and _passes_filter(event, round))


def _is_certain(source: Sampled, series: Series) -> bool:
    """Whether the samples must be there, and can be told from those of the interpreter."""
    event = source.event
    if event.type == TRACEPOINT:  # their mode differs from kernel to kernel
        return event.counts_in(kernel=True) and event.counts_in(kernel=False)
    by_kernel = event.name in FAULTS and series.system_call is not None
    return not by_kernel or bool(source.attribute["sample_type"] & SampleType.ADDR)


def _is_of_a_step(source: Sampled, sample: Record, steps: list[tuple[Act, Series]]) -> bool:
    if source.event.name == _OF_EVERY_CALL:
        number = int.from_bytes(source.payload(sample).get("id", b""), sample.byte_order)
        return number in [series.system_call for _, series in steps]
    if source.event.name not in FAULTS:
        return True
    address = sample.fields.get("addr")
    for _, series in steps:
        start = series.first - series.first % series.page_size
        if address is not None and address - start in range(series.count * series.stride):
            return True
        if sample.fields.get("ip") == series.ip and address != ADDRESSES["VARIABLE"]:
            return True
    return False


def during(source: Sampled, act: Act, series: Series) -> list[Record] | None:
    """The thread's samples whose time can lie in a step. None if that cannot be told."""
    times = window(clock_of(source.attribute), series.began, series.ended)
    samples = source.of_thread(act.task.tid)
    if times is None or any(sample.time is None for sample in samples):
        return None
    return [sample for sample in samples if (sample.time or 0) in times]


def is_in_loop(sample: Record, series: Series) -> bool:
    return sample.fields.get("ip", 0) in range(series.loop_start, series.loop_end)


@lru_cache(maxsize=2)
def caused(run: Run) -> list[Caused]:
    """Every sample of which the truth is known."""
    pairs = [(book.source, *pair) for book in ledgers(run) for pair in book.pairs]
    for source in sampled(run):
        if source.event.is_clock or source.event.type == HARDWARE:
            candidates = (
                (sample, Round(act, series, None))
                for act, series in loops(run, Work)
                for sample in during(source, act, series) or ()
                if is_in_loop(sample, series) and not in_kernel(sample)
            )
            each = by(lambda pair: id(pair[0]), candidates).values()
            pairs += [(source, *own[0]) for own in each if len(own) == 1]
    return [
        Caused(source, sample, round, run.who(round.act.task.tid).then(f", on {round.act.verb}"))
        for source, sample, round in pairs
    ]
