"""Synthesized MMAP and MMAP2 records of user space, against /proc/PID/maps."""

import mmap
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from perfconform.common.text import as_bytes
from perfconform.evidence.conditions import SLOTS, WORKLOAD
from perfconform.evidence.schema import Mapping
from perfconform.perfdata import Record, RecordType
from perfconform.perfdata.constants import MISC_MMAP_BUILD_ID
from perfconform.recorders.rules.base import (
    PERF_RECORD,
    compare,
    misplaced,
    show,
    uapi,
)
from perfconform.recorders.rules.history import (
    DATA,
    LONG_PATH,
    PATH_MAX,
    TOO_LONG,
    is_data,
    names_file,
)
from perfconform.recorders.rules.run import MAPS, USER, Run, is_a
from perfconform.recorders.scenarios.steps.base import STEPS
from perfconform.recorders.scenarios.steps.maps import Map
from perfconform.recorders.scenarios.steps.tasks import Exec
from perfconform.results.rule import Check, Level, Policy, rule

TIMED_OUT = 1 << 12

_MAP_HUGETLB = 0x40000
_OLD_LOADER_FLAGS = (0, 0x800, 0x1000, 0x1800)
"""MAP_DENYWRITE and MAP_EXECUTABLE, which older kernels report for what exec and ld.so map."""


def is_wanted(run: Run, mapping: Mapping) -> bool:
    """Whether a reader needs it: code, and under -d data. Nothing runs in [vsyscall]."""
    if "x" in mapping.permissions:
        return mapping.path != "[vsyscall]"
    return "data" in run.options and "r" in mapping.permissions


def allowed_fields(record: Record, mapping: Mapping, by_kernel: bool) -> dict[str, Collection[Any]]:
    """What a record of this map holds, apart from whose it is. The recorder's own may be of a part
    of it. A reader can do without the inode and the flags, so 0 is no lie there."""
    has_build_id = record.type == RecordType.MMAP2 and record.misc & MISC_MMAP_BUILD_ID
    needs_mark = by_kernel or "prot" not in record.fields  # or else data would pass for code
    kinds = [0] if "x" in mapping.permissions else [DATA] if needs_mark else [DATA, 0]
    sharing = mmap.MAP_SHARED if "s" in mapping.permissions else mmap.MAP_PRIVATE
    flags = [sharing | old | _MAP_HUGETLB * mapping.huge for old in _OLD_LOADER_FLAGS]
    start = mapping.start if by_kernel else min(max(record["addr"], mapping.start), mapping.end)
    is_part = not by_kernel and 0 < record["len"] < mapping.end - start
    fields: dict[str, Collection[Any]] = {
        "addr": [start],
        "len": [record["len"] if is_part else mapping.end - start],
        # The kernel counts an anonymous map's pages from address 0.
        "pgoff": [mapping.offset + start - mapping.start, *([] if mapping.inode else [0, start])],
        "filename": _file_names(mapping, by_kernel),
        "prot": [sum(1 << bit for bit in range(3) if mapping.permissions[bit] != "-")],
        "header.misc": [USER | kind | has_build_id for kind in kinds],
        "build_id": [mapping.build_id],
    }
    if record.fields.get("flags") not in (0, sharing if not by_kernel else 0, *flags):
        fields["flags"] = flags[:1]  # /proc does not show huge pages
    if any(record.fields.get(name) for name in ("maj", "min", "ino", "ino_generation")):
        fields |= {"maj": [mapping.major], "min": [mapping.minor], "ino": [mapping.inode]}
        if mapping.generation is not None:
            fields["ino_generation"] = [mapping.generation, 0]
    return fields


def _file_names(mapping: Mapping, by_kernel: bool) -> list[bytes]:
    path = as_bytes(mapping.path) or b"//anon"
    if len(path) >= PATH_MAX:
        return [TOO_LONG]
    if len(path) >= LONG_PATH:
        return [path, TOO_LONG]
    return [path, b"//anon"] if mapping.huge and not by_kernel else [path]


class AddressSpaces:
    """Each process's maps, as they were before the recorder started and after its scan."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.before, self.live = (
            {s.pid: [self._as_made(s.pid, m) for m in s.maps] for s in snapshot.spaces}
            for snapshot in (run.evidence.before, run.evidence.live)
        )

    def _as_made(self, pid: int, mapping: Mapping) -> Mapping:
        """With what only the step that made it knows."""
        made = self._run.step_maps.get((pid, mapping.start))
        if pid not in self._run.roles:  # One of a crowd has it from an actor.
            made = self._made_by_file.get((mapping.start, mapping.minor, mapping.inode))
        if made is None or made.path != mapping.path:
            return mapping
        return replace(mapping, generation=made.generation, huge=made.huge)

    @cached_property
    def _made_by_file(self) -> dict[tuple[int, int, int], Mapping]:
        return {(m.start, m.minor, m.inode): m for m in self._run.step_maps.values()}

    def chosen(self) -> Iterator[int]:
        """The processes whose maps must be synthesized."""
        return (pid for pid in self.wanted() if not self._run.is_lazy or self._is_sampled(pid))

    def wanted(self) -> Iterator[int]:
        """Those whose maps a reader must be told of, should it meet them."""
        run = self._run
        if not run.wants_maps:
            return
        for pid in self.before.keys() & self.live.keys():
            presence = run.population.get(pid)
            if pid in run.processes_of_chosen_threads or (presence and run.wants(presence.task)):
                is_gone = presence and run.is_gone_before_scan(presence.task)
                if not is_gone:
                    yield pid

    def _is_sampled(self, pid: int) -> bool:
        return not self._run.sampled_threads.isdisjoint(self._run.history.threads_of(pid))

    def steady(self, pid: int) -> list[Mapping]:
        still = set(self.live[pid])
        return [mapping for mapping in self.before[pid] if mapping in still]

    def due(self, pid: int) -> list[Mapping]:
        """Those that the recorder finds whenever it looks, and that a reader needs."""
        run = self._run
        maps = [mapping for mapping in self.steady(pid) if is_wanted(run, mapping)]
        if not run.reads_proc_late:
            return maps
        acts = [act for act in run.evidence.acts if act.phase != "before" and act.task.pid == pid]
        if any(is_a(act, Exec) for act in acts):
            return []
        later = [m for act in acts if STEPS[act.verb].records for m in act.maps]
        return [
            m
            for m in maps
            if ("x" in m.permissions or (pid, m.start) in run.step_maps)
            and all(m.end <= other.start or other.end <= m.start for other in later)
        ]

    def overlaps_code(self, record: Record) -> bool:
        start, end = record["addr"], record["addr"] + record["len"]
        return any(start < m.end and m.start < end for m in self.before.get(record["pid"], ()))

    def possible(self, pid: int, address: int) -> list[Mapping]:
        """Those that the recorder can have found at an address."""
        later = self._run.history.maps.get(pid, []) if self._run.reads_proc_late else []
        maps = (*self.before.get(pid, ()), *self.live.get(pid, ()), *later)
        found = [self._as_made(pid, m) for m in maps if m.start <= address < m.end]
        if self._run.reads_proc_late and pid in self._outliving_their_mounts:
            found += [replace(m, path=tail) for m in found for tail in _tails(m.path)]
        return found

    @cached_property
    def _outliving_their_mounts(self) -> set[int]:
        """The processes that may have maps from a mount namespace whose last task has left.

        /proc shows the paths of those from their mount points on. Maps are kept through a move and
        inherited, so only a process whose whole line stayed in the first namespace has none.
        """
        run, slot = self._run, SLOTS.index("mnt")
        actors = [task for tid in run.roles for task in run.history.states[tid]]
        last = {t.tid: t.namespaces[slot] for t in actors if not run.is_gone_before_scan(t)}
        tasks = [act.task for act in run.evidence.acts]
        tasks += (task for states in run.history.states.values() for task in states)
        first = tasks[0].namespaces[slot]
        # Who stays behind does not tell: a new namespace can get the number of one that is gone.
        if all(t.zombie or t.namespaces[slot] in (first, last.get(t.tid)) for t in actors):
            return set()
        found = {t.pid for t in tasks if not (t.zombie or t.kernel) and t.namespaces[slot] != first}
        while children := {task.pid for task in tasks if task.ppid in found} - found:
            found |= children
        return found


def _tails(path: str) -> Iterator[str]:
    return (path[at:] for at in range(1, len(path)) if path[at] == "/")


def _ends_by_start(records: Iterable[Record]) -> dict[int, int]:
    """Of several records that start at one address, the longest counts."""
    return dict(sorted((r["addr"], r["addr"] + r["len"]) for r in records if r["len"]))


def _covers(ends: dict[int, int], mapping: Mapping) -> bool:
    """Whether records reach from its start to its end. One that is too long is not missing."""
    address = mapping.start
    while address < mapping.end and address in ends:
        address = ends[address]
    return address >= mapping.end


def timeout_is_zero(run: Run) -> bool:
    configured = "" if run.scenario.foreign_perfconfig else run.scenario.perfconfig or ""
    given = run.options.values("proc-map-timeout")
    return (given or re.findall(r"(?m)^\s*proc-map-timeout\s*=\s*(\d+)", configured))[-1:] == ["0"]


@rule(
    "maps.complete",
    Level.REQUIRED,
    source=f"{PERF_RECORD}, --synth; perf_event_open(2), mmap_data; proc_pid_maps(5)",
    policy=Policy.NEEDS_SYNTHESIS,
    needs=("data",),
)
def maps_complete(run: Run) -> Iterator[Check]:
    """Each executable map of a chosen process has a record, and with `-d` each readable one.
    Under declared lazy synthesis, a process needs them once it has a sample."""
    spaces = AddressSpaces(run)
    for pid in sorted(spaces.chosen()):
        if timeout_is_zero(run) or run.scenario.unprivileged:  # the actors are root's
            continue
        written, wanted = run.synthesized_for(RecordType.MMAP2, pid), spaces.due(pid)
        who = run.who(pid)
        if wanted and not written:
            yield who.finding(f"{who} has no record for any of its {len(wanted)} maps", "MMAP2")
            continue
        ends = _ends_by_start(written)
        for mapping in wanted:
            if _covers(ends, mapping):
                yield None
            else:
                name = show("filename", as_bytes(mapping.path))
                yield who.finding(
                    f"{who} has no record of its map at {mapping.start:#x}, {name}", "MMAP2"
                )


@rule(
    "maps.match-proc",
    Level.REQUIRED,
    source=uapi("PERF_RECORD_MMAP2"),
    policy=Policy.NEEDS_SYNTHESIS,
)
def maps_match_proc(run: Run) -> Iterator[Check]:
    """A synthesized map record gives the place, file, offset and protection of a map that the
    process has, or of a part of one. Its inode and flags are that map's, or 0."""
    spaces = AddressSpaces(run)
    for record in run.synthesized:
        if record.type not in MAPS or (record.misc & TIMED_OUT and timeout_is_zero(run)):
            continue
        pid, who = record["pid"], run.who(record["pid"])
        candidates = spaces.possible(pid, record["addr"])
        if is_data(record) and not candidates and not run.options.allows_data_maps:
            # Unless they are asked for, the evidence has only the data maps that steps made.
            made = run.step_maps.get((pid, record["addr"]))
            if made is None and not spaces.overlaps_code(record):
                continue
            candidates = [made] if made else []
        if pid not in spaces.before and (run.born_at_start(pid) or pid not in run.roles):
            # The recorder's own processes load code as they go, and the workload calls exec.
            is_unknown = pid == run.tids.get(WORKLOAD) or is_data(record) or not candidates
            if is_unknown and (run.born_at_start(pid) or run.reads_proc_late):
                continue
        elif is_data(record) and run.reads_proc_late:
            if (pid, record["addr"]) not in run.step_maps:
                continue  # heaps and stacks move with every step
        elif is_data(record) and spaces.before.get(pid) != spaces.live.get(pid):
            steady = spaces.steady(pid) if pid in spaces.before and pid in spaces.live else []
            if not (candidates := [m for m in candidates if m in steady]):
                continue  # its heap moved during the scan
        if not candidates:
            where = f"{show('filename', record['filename'])} at {record['addr']:#x}"
            yield misplaced(record, who, f"{who}: the {record} puts {where}, where there is no map")
            continue
        place = record["addr"], record.fields.get("ino")
        candidates.sort(key=lambda m: (m.start != place[0]) + (m.inode != place[1]))
        own = {"tid": [pid] if record["tid"] == pid else [pid, *run.history.threads_of(pid)]}
        findings = [
            compare(record, who, own | allowed_fields(record, m, False)) for m in candidates
        ]
        yield None if None in findings else findings[0]


@rule(
    "maps.timeout",
    Level.REQUIRED,
    source=uapi("PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT"),
    policy=Policy.NEEDS_SYNTHESIS,
)
def maps_timeout(run: Run) -> Iterator[Check]:
    """When `--proc-map-timeout` cuts a process's maps short, one of their records has the
    PROC_MAP_PARSE_TIMEOUT flag."""
    spaces = AddressSpaces(run)
    for pid in sorted(spaces.chosen()) if timeout_is_zero(run) else ():
        records = run.synthesized_for(RecordType.MMAP2, pid)
        ends = _ends_by_start(records)
        if flagged := next((r for r in reversed(records) if r.misc & TIMED_OUT), None):
            misc = USER | TIMED_OUT | flagged.misc & (DATA | MISC_MMAP_BUILD_ID)
            yield compare(flagged, run.who(pid), {"header.misc": [misc]})
        elif all(_covers(ends, mapping) for mapping in spaces.due(pid)):
            yield None
        else:
            message = f"{run.who(pid)}: no time was allowed, but its maps end without the flag"
            yield run.who(pid).finding(message, "MMAP2", field="header.misc")


@rule(
    "maps.build-id",
    Level.REQUIRED,
    source=uapi(f"PERF_RECORD_MISC_MMAP_BUILD_ID; {PERF_RECORD}, --buildid-mmap"),
    needs=("buildid-mmap",),
)
def maps_build_id(run: Run) -> Iterator[Check]:
    """With `--buildid-mmap`, the map of a file that has a build id carries it."""
    if "buildid-mmap" not in run.options:
        return
    with_id = {(a.task.pid, m.start): m for a in run.acts(Map) for m in a.maps if m.build_id}
    for record in [*run.synthesized, *run.live]:
        mapping = with_id.get((record["pid"], record["addr"])) if record.type in MAPS else None
        # After an exec, another file can come to lie at the same address.
        if mapping and names_file(record, mapping):
            who, deleted = run.who(record["pid"]), "deleted " * mapping.path.endswith(" (deleted)")
            message = f"{who}: the {record} has no build id, though its {deleted}file has"
            yield None if "build_id" in record.fields else misplaced(record, who, message)
