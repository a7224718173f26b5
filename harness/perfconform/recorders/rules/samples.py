"""Samples, against the tasks that the scenario kept busy."""

from collections.abc import Iterator

from perfconform.evidence.conditions import WORKLOAD
from perfconform.perfdata import RecordType
from perfconform.perfdata.constants import MISC_CPUMODE_MASK
from perfconform.recorders.rules.base import compare, uapi, wrong_field
from perfconform.recorders.rules.run import USER, Run
from perfconform.recorders.scenarios.steps.tasks import Exec, Spin
from perfconform.results.rule import Check, Level, Policy, rule

_ENOUGH_PERIODS = 10


@rule("samples.busy-thread", Level.REQUIRED, source=uapi("PERF_RECORD_SAMPLE"))
def samples_busy_thread(run: Run) -> Iterator[Check]:
    """A followed thread that spins has samples, with its process id, in code that it has mapped."""
    frequency = max(map(int, run.options.values("frequency")), default=0)
    replaced = {act.task.pid for act in run.acts(Exec) if act.role != WORKLOAD}
    for spin in run.acts(Spin):
        if not run.hears(spin) or run.options.values("event") == ["dummy"]:
            continue
        who = run.who(spin.task.tid)
        samples = [
            s for s in run.of_type(RecordType.SAMPLE) if s.fields.get("tid") == spin.task.tid
        ]
        if not samples and frequency * spin.times >= _ENOUGH_PERIODS * 1000:
            yield who.finding(
                f"{who} spun for {spin.times} ms at {frequency} Hz and has no sample", "SAMPLE"
            )
        for sample in samples:
            ip = sample.fields.get("ip") if sample.misc & MISC_CPUMODE_MASK == USER else None
            checkable = ip is not None and spin.task.pid not in replaced
            if checkable and not any(ip in range(m.start, m.end) for m in spin.maps):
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
    left_out = {act.task.tid for act in run.acts(Spin) if run.hears(act) is False}
    cpus = [int(cpu) for cpu in run.options.values("cpu")]
    for sample in run.of_type(RecordType.SAMPLE) if left_out or cpus else ():
        tid = sample.fields.get("tid", 0)
        if tid in left_out:
            yield wrong_field(sample, run.who(tid), "tid", str(tid), "a chosen thread")
        else:
            yield compare(sample, run.who(tid), {"cpu": cpus} if cpus else {})
