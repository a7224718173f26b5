"""The diff with real perf. Two runs share no process id, so records are compared by role."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from perfconform.common.text import as_bytes, count
from perfconform.evidence.conditions import SLOTS, WORKLOAD
from perfconform.evidence.schema import Namespace
from perfconform.perfdata import Record, RecordType
from perfconform.perfdata.constants import MISC_MMAP_BUILD_ID
from perfconform.recorders.rules.base import misplaced, show, value_of, wrong_slot, wrong_value
from perfconform.recorders.rules.differences import Difference, listed_reason
from perfconform.recorders.rules.expected import accounts
from perfconform.recorders.rules.history import PATH_MAX, is_data
from perfconform.recorders.rules.maps import timeout_is_zero
from perfconform.recorders.rules.run import MAPS, Run, Who, subject_of
from perfconform.recorders.scenarios.steps.maps import Map
from perfconform.results.rule import Check, Excused, Finding, Level, rule

_TASK_FIELDS = ("pid", "tid", "ppid", "ptid")
_PLAIN_FIELDS = ("comm", "nr_namespaces", "len", "prot", "flags")
_OWN, _ITS_ADDRESS = "its own", "its address"
_LONG_PATH = PATH_MAX - 64
"""From here on, a path and a sample-id trailer may not fit into PATH_MAX bytes together."""


@dataclass(frozen=True)
class _Kind:
    role: str
    origin: str
    type: str
    file: str
    oddity: str
    """What sets a step's map apart: `huge` or `long-path`."""

    def __str__(self) -> str:
        return f"{self.origin} {self.type}"


@rule("perf.same-records", Level.SAME_AS_PERF, source="real perf, in the same scenario")
def perf_same_records(run: Run) -> Iterator[Check]:
    """Each thread of the scenario has the records that real perf gives it, unless perf is wrong or
    the suite's differences.yaml gives a reason. It may have more: other rules judge whether those
    are true."""
    if run.perf is None:
        return
    ours, theirs = _by_kind(run), _by_kind(run.perf)
    for kind in {**ours, **theirs}:
        if kind.role == WORKLOAD and not run.scenario.workload:
            continue  # only a recorder without a control pipe has one here
        own, perfs = ours.get(kind, []), theirs.get(kind, [])
        who = Who(f"{kind.role}, {kind.file}" if kind.file else kind.role, kind.role)
        if len(own) > len(perfs):
            yield Excused("perf has fewer records.")
            continue
        if len(own) < len(perfs):
            repeats = len(own) == len({record.raw for record in perfs})
            message = f"{who}: {count(len(own), f'{kind} record')}; perf has {len(perfs)}"
            message += ", with repeats" * repeats
            finding = misplaced(own[0], who, message) if own else who.finding(message, kind.type)
            if kind.origin == "kernel":
                finding = replace(finding, missing=len(perfs) - len(own))
            field = "repeats" if repeats else "count"
            wrong = [excuse for record in perfs if (excuse := _perfs_fault(run, kind, record))]
            excuse = wrong[0] if len(wrong) >= len(perfs) - len(own) else None
            yield _listed(run, kind, field, str(len(own)), str(len(perfs))) or excuse or finding
            continue
        for record, reference in zip(own, perfs, strict=True):
            right = _portrait(run.perf, reference)
            for field, value in _portrait(run, record).items():
                if value != right.get(field, value):
                    yield (
                        _listed(run, kind, field, value, right[field])
                        or _perfs_fault(run, kind, reference, field)
                        or _unlike(run, record, who, field, reference, right[field])
                    )
            yield None
    for role in dict.fromkeys(kind.role for kind in ours):
        order, perfs_order = _order(ours, theirs, role), _order(theirs, ours, role)
        message = f"{role}: synthesized in the order {order}; perf has {perfs_order}"
        yield None if order == perfs_order else Finding(message, role=role)


def _unlike(
    run: Run, record: Record, who: Who, field: str, reference: Record, stands_for: str
) -> Finding:
    """It expects what perf's value stands for in this run, whose ids and paths are its own."""
    assert run.perf is not None
    value, whence = value_of(reference, field), " as perf has"
    if field.startswith("link_info"):
        index = int(field.removeprefix("link_info").strip("[]"))
        own = _own_namespaces(run, record, index) if stands_for == _OWN else []
        right = own or [(value["dev"], value["ino"])]
        return wrong_slot(record, who, index, right, f" ({stands_for}){whence}")
    if field in _TASK_FIELDS:
        value, whence = run.tids.get(stands_for, value), f" ({stands_for}){whence}"
    elif field == "header.misc":
        value = value & ~MISC_MMAP_BUILD_ID | record.misc & MISC_MMAP_BUILD_ID
    elif field == "filename":
        value = value.replace(as_bytes(run.perf.evidence.stage), as_bytes(run.evidence.stage))
    elif field == "pgoff" and stands_for == _ITS_ADDRESS:
        value = record["addr"]
    return wrong_value(record, who, field, [value], whence)


def _listed(run: Run, kind: _Kind, field: str, ours: str, perfs: str) -> Excused | None:
    named = (feature for feature in ("tid", "pid") if feature in run.options)
    choice = "cpu-wide" if run.options.cpu_wide else next(named, "workload")
    difference = Difference(
        kind.role, kind.origin, kind.type, kind.oddity, choice, field, ours, perfs
    )
    return Excused(reason) if (reason := listed_reason(difference)) else None


def _perfs_fault(run: Run, kind: _Kind, record: Record, field: str = "") -> Excused | None:
    """If perf is wrong in this record of its own: in that field, or in whose record it is."""
    for broken, finding in run.wrong_in_perf():
        is_there = (finding.offset or 0) - record.offset in range(record.size)
        in_field = not field or finding.field in (field, "pid", None)
        is_slot = field.startswith("link_info") and (finding.field or "").startswith("link_info")
        if is_there and finding.record == record.name and (in_field or is_slot):
            return Excused(f"perf breaks {broken} for {kind.role}.")
    return None


def _by_kind(run: Run) -> dict[_Kind, list[Record]]:
    """The actors' records that do not depend on timing or on the recorder's own processes."""
    racing = {act.role for act in run.evidence.acts if act.phase in ("held", "paused")}
    if any("S" in event.modifiers for event in run.options.events):  # it need not be inherited
        racing |= {role for role in run.tids if run.follows(role) is None}
    cut_short = timeout_is_zero(run)
    synthesized = [
        record
        for record in run.synthesized
        if not (record.type in MAPS and (cut_short or record["pid"] == run.tids.get(WORKLOAD)))
    ]
    live = [record for book in accounts(run).values() for record in book.found]
    kinds = defaultdict(list)
    for origin, records in (("synthesized", synthesized), ("kernel", live)):
        for record in records:
            role = run.roles.get(subject_of(record)[1])
            if role is not None and role not in racing and (file := _file(run, record)) is not None:
                kinds[_Kind(role, origin, record.name, *file)].append(record)
    return kinds


def _file(run: Run, record: Record) -> tuple[str, str] | None:
    """Which map a record is of, and its oddity. None for data that no step mapped: it varies."""
    if record.type not in MAPS:
        return "", ""
    if made := run.step_maps.get((record["pid"], record["addr"])):
        number = next(n for n, act in enumerate(run.acts(Map), 1) if act.maps[0] is made)
        is_long = len(as_bytes(made.path)) >= _LONG_PATH
        return f"map {number}", "huge" if made.huge else "long-path" * is_long
    if is_data(record):
        return None
    return _file_name(run, record), ""


def _file_name(run: Run, record: Record) -> str:
    return show("filename", record["filename"].replace(as_bytes(run.evidence.stage), b"STAGE"))


def _portrait(run: Run, record: Record) -> dict[str, str]:
    """A record's fields, with what differs between two runs replaced by what it stands for."""
    fields = record.fields
    portrait = {name: show(name, fields[name]) for name in _PLAIN_FIELDS if name in fields}
    portrait |= {
        name: run.roles.get(fields[name], "no actor") for name in _TASK_FIELDS if name in fields
    }
    portrait["header.misc"] = hex(record.misc & ~MISC_MMAP_BUILD_ID)
    if record.type == RecordType.COMM and portrait["tid"] == WORKLOAD and not record.time:
        del portrait["comm"]  # until its exec, it has a name of the recorder's choice
    if record.type in MAPS:
        portrait["filename"] = _file_name(run, record)
        portrait["pgoff"] = (
            _ITS_ADDRESS if fields["pgoff"] == fields["addr"] else hex(fields["pgoff"])
        )
    if record.type == RecordType.NAMESPACES:
        for index, link in enumerate(fields["link_info"][: len(SLOTS)]):
            known = _own_namespaces(run, record, index)
            own = _OWN if (link["dev"], link["ino"]) in known else "another task's"
            portrait[f"link_info[{index}]"] = own if link["ino"] else "zeroes"
    return portrait


def _own_namespaces(run: Run, record: Record, index: int) -> list[Namespace]:
    """Those that the record's thread has had in that slot."""
    tasks = (act.task for act in run.evidence.acts)
    return [task.namespaces[index] for task in tasks if task.tid == record["tid"]]


def _order(kinds: dict[_Kind, list[Record]], other: dict[_Kind, list[Record]], role: str) -> str:
    shared = (k for k in kinds if k.role == role and k.origin == "synthesized" and k in other)
    return ", ".join(dict.fromkeys(kind.type for kind in shared))
