"""CGROUP records and the cgroup of each sample, against the cgroups that the steps made."""

from collections.abc import Iterator

from perfconform.common.text import as_bytes, as_text, quoted
from perfconform.perfdata import Record, RecordType
from perfconform.recorders.rules.base import CLOCK_SLACK, MAN_PAGE, compare, misplaced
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
    used: dict[str, tuple[Who, Record]] = {}
    for _, sample, round, who in caused(run):
        if "cgroup" in sample.fields and (path := round.series.cgroup) in ids:
            used.setdefault(path, (who, sample))
            yield compare(sample, who, {"cgroup": [ids[path]]})
    # The agent makes the cgroups, so only a recording of whole CPUs hears of a new one.
    if not run.options.cpu_wide or "synth" in run.options:
        return
    for path, (who, sample) in used.items():
        own = (record for record in records if record["path"] == as_bytes(path))
        first = min(own, key=lambda record: record.time or 0, default=None)
        start = f"{who}: its samples are in the cgroup {quoted(path)}, which"
        if first is None:
            yield who.finding(f"{start} no record describes", "CGROUP", missing=1)
        elif _is_too_late(run, first, sample):
            yield misplaced(first, who, f"{start} the {first} describes only after the {sample}")
        else:
            yield None


def _is_too_late(run: Run, record: Record, sample: Record) -> bool:
    if record.time is None or sample.time is None or run.synthesizes_at_end:
        return False
    return record.time > sample.time + CLOCK_SLACK
