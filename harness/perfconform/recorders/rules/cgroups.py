"""CGROUP records and the cgroup of each sample, against the cgroups that the steps made."""

from collections.abc import Iterator

from perfconform.common.text import as_bytes, as_text, quoted
from perfconform.perfdata import RecordType
from perfconform.recorders.rules.base import MAN_PAGE, compare, misplaced
from perfconform.recorders.rules.expected_samples import caused
from perfconform.recorders.rules.run import Run, Who
from perfconform.results.rule import Check, Level, rule


@rule(
    "events.cgroups", Level.REQUIRED, source=f"{MAN_PAGE}, PERF_RECORD_CGROUP, PERF_SAMPLE_CGROUP"
)
def events_cgroups(run: Run) -> Iterator[Check]:
    """A sample has the id of its thread's cgroup, and a CGROUP record gives that id's path, whether
    the cgroup is older than the recording or not. No record describes a cgroup that never was."""
    ids, records = run.evidence.sampling.cgroups, run.of_type(RecordType.CGROUP)
    for record in records if ids else ():
        who = Who(f"the cgroup {quoted(record['path'])}")
        if (id := ids.get(as_text(record["path"]))) is None:
            yield misplaced(record, who, f"the {record} names {who}, which never existed")
        else:
            yield compare(record, who, {"id": [id], "header.misc": [0]})
    used = {}
    for _, sample, round, who in caused(run):
        if "cgroup" in sample.fields and (path := round.series.cgroup) in ids:
            used[path] = who
            yield compare(sample, who, {"cgroup": [ids[path]]})
    # The agent makes the cgroups, so only a recording of whole CPUs hears of a new one.
    described = {record["path"] for record in records}
    for path, who in used.items() if run.options.cpu_wide and "synth" not in run.options else ():
        message = f"{who}: its samples are in the cgroup {quoted(path)}, which no record describes"
        yield None if as_bytes(path) in described else who.finding(message, "CGROUP", missing=1)
