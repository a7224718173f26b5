"""The records and features about BPF programs, against the programs that steps loaded."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from perfconform.common.text import as_bytes
from perfconform.evidence.bpf import ARRAYS, KernelSymbol, Program, info_fields
from perfconform.evidence.conditions import WORKLOAD
from perfconform.evidence.schema import Act
from perfconform.perfdata import Feature, Record, RecordType
from perfconform.perfdata.fields import STRUCT_PREFIX
from perfconform.recorders.rules.base import (
    CLOCK_SLACK,
    FILE_FORMAT,
    Allowed,
    compare,
    misplaced,
    uapi,
    wrong_field,
)
from perfconform.recorders.rules.expected import paired
from perfconform.recorders.rules.features import each_present, false_feature, holds
from perfconform.recorders.rules.run import TRACKING, Run, Who, is_a
from perfconform.recorders.scenarios.steps.tasks import Exec, Exit
from perfconform.results.rule import Check, Level, Policy, Skipped, rule

_SYMBOL_OF_BPF, _UNREGISTER = 1, 1
_LOAD, _UNLOAD = 1, 2
_ATTRIBUTE_BITS = {RecordType.KSYMBOL: "ksymbol", RecordType.BPF_EVENT: "bpf_event"}


@dataclass(frozen=True)
class _Due:
    """A record of a program's loading or unloading."""

    who: Who
    act: Act
    identity: Allowed
    """The fields that tell it from every other. An address may have been another's."""
    fields: Allowed


def _asks_for(run: Run, type: RecordType) -> bool:
    assert run.header is not None
    return any(attribute[_ATTRIBUTE_BITS[type]] for attribute in run.header.attributes)


def _moments(run: Run) -> Iterator[tuple[Program, Act, bool]]:
    """Each program's act of loading and of unloading, and whether it is the second."""
    for program in run.evidence.programs:
        yield program, run.evidence.acts[program.loaded], False
        if program.unloaded is not None:
            yield program, run.evidence.acts[program.unloaded], True


def _is_resident(run: Run, program: Program) -> bool:
    """Whether it was there from before the recorder's start until after its scan."""
    acts, end = run.evidence.acts, program.unloaded
    ends = _closings(run, program) if end is None else [acts[end]]
    lasts = all(act.phase in ("paused", "during") and not run.synthesizes_at_end for act in ends)
    return acts[program.loaded].phase == "before" and lasts


def _outlives_start(run: Run, program: Program) -> bool:
    """Whether a scan can have found it: a child may hold one that its loader has closed."""
    return program.unloaded is None or run.evidence.acts[program.unloaded].phase != "before"


def _closings(run: Run, program: Program) -> list[Act]:
    """Its holder's process closes it at an exec or at its end. That unloads it, unless a child
    has it too."""
    loading, *later = run.evidence.acts[program.loaded :]
    own = (act for act in later if act.task.pid == loading.task.pid)
    return [a for a in own if is_a(a, Exec) or (is_a(a, Exit) and run.ends_process(a))]


def _tells_of_closing(run: Run, record: Record) -> bool:
    """Whether it says that a program has gone which was closed, though by no `bpf-unload`."""
    programs = [
        program
        for program in run.evidence.programs
        if program.unloaded is None
        # The recorder may end the workload, which leaves no act.
        if _closings(run, program)
        or run.evidence.acts[program.loaded].task.pid == run.tids.get(WORKLOAD)
    ]
    if record.type == RecordType.BPF_EVENT:
        return record["type"] == _UNLOAD and _is_about(programs, record)
    return record["flags"] == _UNREGISTER and _is_about(programs, record)


def _describes_residents(run: Run) -> bool:
    """It need not if it samples only user mode, where no BPF program runs."""
    assert run.header is not None
    samples_kernel = not all(attribute["exclude_kernel"] for attribute in run.header.attributes)
    return _asks_for(run, RecordType.BPF_EVENT) and samples_kernel and not run.scenario.unprivileged


def _judged(run: Run, type: RecordType, dues: list[tuple[Program, _Due]]) -> Iterator[Check]:
    if not run.evidence.programs:
        return
    if not _asks_for(run, type):
        yield Skipped(
            f"no attribute has the {_ATTRIBUTE_BITS[type]} bit, which asks for these records"
        )
        return
    unclaimed = run.of_type(type)
    for program, due in dues:
        found = [r for r in unclaimed if all(r[key] in own for key, own in due.identity.items())]
        unclaimed = [record for record in unclaimed if record not in found]
        early = due.act.phase == "before"
        is_loading = due.act is run.evidence.acts[program.loaded]
        if early:
            needed = is_loading and _is_resident(run, program)
            wanted: bool | None = needed and (_describes_residents(run) or None)
            if is_loading and not needed and _outlives_start(run, program):
                wanted = None
        else:
            wanted = run.hears(due.act)
        if is_loading and not early and run.synthesizes_at_end:
            # A scan at the end finds it too, and does not stand in for the kernel's record.
            for record in [record for record in found if not record.time][:1]:
                found.remove(record)
                yield compare(record, due.who, {"header.misc": [0], **due.fields})
        if wanted and not found:
            origin = "synthesized" if early else "the kernel's"
            yield due.who.finding(f"{due.who} has no {type.name} record, {origin}", type.name)
        # A recorder that describes what it finds may meet the kernel's own record of it.
        for record in found[(0 if wanted is False else 2 if due.act.phase == "held" else 1) :]:
            yield misplaced(record, due.who, f"{due.who}: the {record} is one too many")
        for record in found[:1]:
            trailer = _by_recorder(record, due) if early else _by_kernel(run, record, due)
            yield compare(record, due.who, {"header.misc": [0], **due.fields}) or trailer
    for record in unclaimed:
        tid = record.sample_id.get("tid")
        is_ours = _is_about(run.evidence.programs, record) or (record.time and tid in run.roles)
        if is_ours and not _tells_of_closing(run, record):
            who = run.who(tid or 0) if record.time else Who("the kernel")
            yield misplaced(record, who, f"{who}: the {record} tells of what no step did")


def _is_about(programs: Sequence[Program], record: Record) -> bool:
    """The machine has programs of its own, and recorders load some to probe the kernel."""
    if record.type == RecordType.BPF_EVENT:
        return any(record["id"] == program.id for program in programs)
    return any(record["name"] in _names(p, symbol) for p in programs for symbol in p.symbols)


def _names(program: Program, symbol: KernelSymbol) -> list[bytes]:
    """Newer kernels name the first function with the whole program's tag instead of its own."""
    tags = [symbol.tag, program.tag] if symbol is program.symbols[0] else [symbol.tag]
    return [as_bytes(f"bpf_prog_{tag}_{symbol.function}") for tag in tags]


def _by_recorder(record: Record, due: _Due) -> Check:
    """At any later time, a reader would meet the program's samples before its name."""
    return compare(record, due.who, {"sample_id.time": [0]})


def _by_kernel(run: Run, record: Record, due: _Due) -> Check:
    act = due.act
    if act.phase == "held" and not record.time:
        return None
    own = {
        "sample_id.pid": [act.task.pid],
        "sample_id.tid": [act.task.tid],
        "sample_id.cpu": act.cpus or range(run.evidence.machine.cpus_present),
    }
    # Whoever lets go of a program last unloads it, and that can be a recorder that is reading it.
    if record.sample_id.get("tid") not in run.roles and act.verb == "bpf-unload":
        helper = record.sample_id.get("tid")
        own = {} if helper and run.born_at_start(helper) else own
    return compare(record, due.who, own) or _timing(run, record, due)


def _timing(run: Run, record: Record, due: _Due) -> Check:
    """It lies as far from the records of other steps as its own step did."""
    for other, (then, step) in ((r, (r.time, d.act)) for r, d in paired(run, *TRACKING)):
        if then and record.time is not None:
            least, most = due.act.began - step.ended, due.act.ended - step.began
            slack = CLOCK_SLACK + max(abs(least), abs(most)) // 50
            if not least - slack <= record.time - then <= most + slack:
                expected = f"{then + least - slack} to {then + most + slack}, given the {other}"
                return wrong_field(record, due.who, "sample_id.time", str(record.time), expected)
    return None


def _who(program: Program, act: Act, unloads: bool, function: str = "") -> Who:
    what = f"{function} of the" if function else "the"
    return Who(f"{what} BPF program {program.name}, on {'un' * unloads}loading", act.role)


@rule(
    "bpf.symbols", Level.REQUIRED, source=uapi("PERF_RECORD_KSYMBOL"), policy=Policy.UPSET_BY_LOSS
)
def bpf_symbols(run: Run) -> Iterator[Check]:
    """Each function of a loaded BPF program has a KSYMBOL with its name and place, and another when
    the program is unloaded."""
    dues = [
        (
            program,
            _Due(
                _who(program, act, unloads, f"function {number}"),
                act,
                {"name": _names(program, symbol), "flags": [_UNREGISTER * unloads]},
                {"ksym_type": [_SYMBOL_OF_BPF], "addr": [symbol.address], "len": [symbol.size]},
            ),
        )
        for program, act, unloads in _moments(run)
        for number, symbol in enumerate(program.symbols, 1)
    ]
    yield from _judged(run, RecordType.KSYMBOL, dues)


@rule(
    "bpf.events", Level.REQUIRED, source=uapi("PERF_RECORD_BPF_EVENT"), policy=Policy.UPSET_BY_LOSS
)
def bpf_events(run: Run) -> Iterator[Check]:
    """A BPF program has a BPF_EVENT with its id and tag when it is loaded, or found by the
    recorder's scan, and another when it is unloaded."""
    dues = [
        (
            program,
            _Due(
                _who(program, act, unloads),
                act,
                {"id": [program.id], "type": [_UNLOAD if unloads else _LOAD]},
                {"flags": [0], "tag": [bytes.fromhex(program.tag)]},
            ),
        )
        for program, act, unloads in _moments(run)
    ]
    yield from _judged(run, RecordType.BPF_EVENT, dues)


@rule("bpf.features", Level.REQUIRED, source=f"{FILE_FORMAT}, HEADER_BPF_PROG_INFO, HEADER_BPF_BTF")
def bpf_features(run: Run) -> Iterator[Check]:
    """BPF_PROG_INFO and BPF_BTF hold what the kernel says of each program.

    Only one that was there at the start must have an entry: a later one may be gone, or the
    recording over, before a recorder can ask.
    """
    if run.evidence.programs:
        checks = {"bpf_prog_info": lambda f: _infos(run, f), "bpf_btf": lambda f: _types(run, f)}
        yield from each_present(run, checks)


def _absent(run: Run, feature: Feature, program: Program) -> Check:
    assert run.header is not None
    # A pipe has its features before the recorder looks for programs.
    if _is_resident(run, program) and _describes_residents(run) and run.header.mode != "pipe":
        return false_feature(feature, "no entry for", program.name, "one")
    return Skipped("the features about BPF programs are empty") if not feature.value else None


def _infos(run: Run, feature: Feature) -> Iterator[Check]:
    prefix = STRUCT_PREFIX[feature.byte_order]
    entries = {info_fields(entry["info"], prefix).get("id"): entry for entry in feature.value}
    for program in run.evidence.programs:
        if program.id in entries:
            yield from _info(feature, program, entries[program.id], prefix)
        else:
            yield _absent(run, feature, program)


def _info(
    feature: Feature, program: Program, entry: dict[str, Any], prefix: str
) -> Iterator[Check]:
    given, right = (
        info_fields(info, prefix) for info in (entry["info"], bytes.fromhex(program.info))
    )
    for field in (field for field in right if field in given):
        yield holds(feature, f"for {program.name} the {field}", given[field], right[field])
    for name, array in ARRAYS.items():
        if entry["arrays"] >> array.bit & 1 and array.pointer_at + 8 <= len(entry["info"]):
            (start,) = struct.unpack_from(f"{prefix}Q", entry["info"], array.pointer_at)
            content = entry["data"][start : start + len(program.arrays[name]) // 2].hex()
            yield holds(feature, f"for {program.name} the {name}", content, program.arrays[name])


def _types(run: Run, feature: Feature) -> Iterator[Check]:
    entries = {entry["id"]: entry["data"].hex() for entry in feature.value}
    for program in (program for program in run.evidence.programs if program.btf):
        if program.btf_id in entries:
            yield holds(feature, f"for {program.name}", entries[program.btf_id], program.btf)
        else:
            yield _absent(run, feature, program)
