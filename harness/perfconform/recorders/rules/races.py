"""Races that a scenario forces. A race that did not happen leaves its rule nothing to examine."""

from collections.abc import Iterator

from perfconform.perfdata import RecordType
from perfconform.recorders.rules.base import PERF_RECORD
from perfconform.recorders.rules.run import Run
from perfconform.recorders.scenarios.steps.tasks import Birth, Exit
from perfconform.results.rule import Check, Level, Policy, Skipped, rule

_NO_SCAN = Skipped("the recorder does not scan /proc when it starts")


@rule("scan.siblings-survive", Level.REQUIRED, source=f"{PERF_RECORD}, --synth")
def scan_siblings_survive(run: Run) -> Iterator[Check]:
    """A thread that the recorder's scan of /proc has listed, but that dies before it is read, hides
    no other thread."""
    if run.reads_proc_late and run.scenario.hold:
        yield _NO_SCAN
        return
    for death in run.acts(Exit):
        if death.phase != "held" or run.synthesized_for(RecordType.COMM, death.task.tid):
            continue
        for tid, sibling in run.population.items():
            if sibling.task.pid == death.task.pid and sibling.steady:
                described = run.synthesized_for(RecordType.COMM, tid)
                message = f"{run.who(tid)} has no records, since {death.role} died during the scan"
                yield None if described else run.who(tid).finding(message, "COMM")


@rule(
    "scan.newborn-known",
    Level.REQUIRED,
    source=f"{PERF_RECORD}, --synth",
    policy=Policy.UPSET_BY_LOSS,
)
def scan_newborn_known(run: Run) -> Iterator[Check]:
    """A task that is born during the recorder's scan of /proc is described, by the scan or by the
    kernel."""
    if run.reads_proc_late and run.scenario.hold:
        yield _NO_SCAN
        return
    forked = {record["tid"] for record in run.live if record.type == RecordType.FORK}
    for birth in run.acts(Birth):
        if birth.phase == "held" and run.options.cpu_wide and not run.is_on_other_cpus_only(birth):
            tid = birth.task.tid
            described = tid in forked or run.synthesized_for(RecordType.COMM, tid)
            message = f"{run.who(tid)} was born during the scan, and no record describes it"
            yield None if described else run.who(tid).finding(message, "COMM")
