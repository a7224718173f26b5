"""The trailers of the kernel's records that no step accounts for one by one."""

from collections.abc import Iterator

from perfconform.common.grouping import by
from perfconform.perfdata import RecordType
from perfconform.perfdata.constants import USER_TYPE_START
from perfconform.recorders.rules.base import compare, outside, uapi
from perfconform.recorders.rules.run import TRACKING, Run
from perfconform.recorders.rules.sampled import clock_of, window
from perfconform.results.rule import Check, Level, Policy, rule

_GONE = -1
"""The id of a task that has been released, and still has to leave its CPU."""
_WITHOUT_FLAGS = (RecordType.LOST, RecordType.KSYMBOL, RecordType.BPF_EVENT)


@rule("live.trailers", Level.REQUIRED, source=uapi("struct sample_id"), policy=Policy.BY_CHANCE)
def live_trailers(run: Run) -> Iterator[Check]:
    """The trailer of a kernel record other than COMM, FORK, EXIT, NAMESPACES and maps, such as LOST
    or SWITCH, has a time within the recording, a CPU that exists, and a thread that belongs to its
    process."""
    evidence, sampling = run.evidence, run.evidence.sampling
    if not sampling.began:
        return
    tasks = [*(known.task for known in run.population.values()), *(a.task for a in evidence.acts)]
    threads = by(lambda task: task.pid, tasks)
    actors = {} if evidence.bystanders else {act.task.tid: act.task.pid for act in evidence.acts}
    steady = {tid: known.task.pid for tid, known in run.population.items() if known.steady}
    processes = steady | actors
    cpus = [*range(evidence.machine.cpus_present)]
    for record in run.records:
        trailer = record.sample_id
        if record.type >= USER_TYPE_START or record.type in TRACKING or not trailer.get("time"):
            continue
        pid, tid = trailer.get("pid", 0), trailer.get("tid", 0)
        fields = {"sample_id.res": [0], "sample_id.cpu": cpus}
        if record.type in _WITHOUT_FLAGS:
            fields["header.misc"] = [0]
        if tid in processes:
            fields["sample_id.pid"] = [processes[tid], _GONE]
        elif actors.get(pid) == pid:
            fields["sample_id.tid"] = [*(task.tid for task in threads[pid]), _GONE]
        who, times = (
            run.who(tid),
            window(clock_of(record.attribute), sampling.began, sampling.ended),
        )
        yield compare(record, who, fields) or outside(
            record, who, "sample_id.time", times, "the recording"
        )
