"""Synthesized MMAP and MMAP2 records of user space, against /proc/PID/maps."""

import mmap
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from perfconform.common.text import as_bytes
from perfconform.evidence.conditions import WORKLOAD
from perfconform.evidence.schema import Mapping
from perfconform.perfdata import Record, RecordType
from perfconform.perfdata.constants import MISC_MMAP_BUILD_ID
from perfconform.recorders.rules.base import PERF_RECORD, compare, misplaced, show, uapi
from perfconform.recorders.rules.run import MAPS, USER, Run
from perfconform.recorders.scenarios.steps.maps import Map
from perfconform.results.rule import Check, Level, rule

PATH_MAX = 4096
TIMED_OUT, DATA = 1 << 12, 1 << 13

_MAP_HUGETLB = 0x40000
_OLD_LOADER_FLAGS = (0, 0x800, 0x1000, 0x1800)
"""MAP_DENYWRITE and MAP_EXECUTABLE, which older kernels report for what exec and ld.so map."""
_TOO_LONG = b"//toolong"


def is_wanted(run: Run, mapping: Mapping) -> bool | None:
    """Code is always recorded, data under -d. Maps that cannot be read are left to the recorder."""
    if "x" in mapping.permissions:
        return True
    is_asked_for = "data" in run.options and "r" in mapping.permissions
    return run.options.allows_data_maps and (is_asked_for or None)


def allowed_fields(record: Record, mapping: Mapping, by_kernel: bool) -> dict[str, Collection[Any]]:
    """What a record of this map holds, apart from whose it is."""
    has_build_id = record.type == RecordType.MMAP2 and record.misc & MISC_MMAP_BUILD_ID
    misc = USER | (0 if "x" in mapping.permissions else DATA) | has_build_id
    sharing = mmap.MAP_SHARED if "s" in mapping.permissions else mmap.MAP_PRIVATE
    if by_kernel:
        flags = [sharing | old | _MAP_HUGETLB * mapping.huge for old in _OLD_LOADER_FLAGS]
        generations = [mapping.generation]
    else:  # /proc shows neither huge pages nor generations
        flags = [sharing, sharing | _MAP_HUGETLB * mapping.huge]
        generations = [0, mapping.generation or 0]
    fields: dict[str, Collection[Any]] = {
        "addr": [mapping.start],
        "len": [mapping.end - mapping.start],
        # The kernel counts an anonymous map's pages from address 0.
        "pgoff": [mapping.offset] if mapping.inode else [0, mapping.start],
        "filename": _file_names(mapping, by_kernel),
        "prot": [sum(1 << bit for bit in range(3) if mapping.permissions[bit] != "-")],
        "flags": flags,
        "header.misc": [misc],
        "build_id": [mapping.build_id],
    }
    if not (by_kernel and record["filename"] == _TOO_LONG):  # it gives up before the inode
        fields |= {"maj": [mapping.major], "min": [mapping.minor], "ino": [mapping.inode]}
        if None not in generations:
            fields["ino_generation"] = generations
    return fields


def _file_names(mapping: Mapping, by_kernel: bool) -> list[bytes]:
    path = as_bytes(mapping.path) or b"//anon"
    if len(path) >= PATH_MAX:
        return [_TOO_LONG]
    if len(path) >= PATH_MAX - 8:  # the kernel keeps 8 bytes of its buffer for padding
        return [path, _TOO_LONG]
    return [path, b"//anon"] if mapping.huge and not by_kernel else [path]


class AddressSpaces:
    """Each process's maps, as they were before the recorder started and after its scan."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.before, self.live = (
            {
                space.pid: [
                    replace(m, generation=known.generation, huge=known.huge)
                    if (known := run.step_maps.get((space.pid, m.start)))
                    else m
                    for m in space.maps
                ]
                for space in snapshot.spaces
            }
            for snapshot in (run.evidence.before, run.evidence.live)
        )

    def chosen(self) -> Iterator[int]:
        """The processes whose maps must be synthesized."""
        run = self._run
        if run.options.values("synth") in (["no"], ["task"]):
            return
        for pid in self.before.keys() & self.live.keys():
            presence = run.population.get(pid)
            if pid in run.processes_of_chosen_threads or (presence and run.wants(presence.task)):
                yield pid

    def steady(self, pid: int) -> list[Mapping]:
        still = set(self.live[pid])
        return [mapping for mapping in self.before[pid] if mapping in still]


def timeout_is_zero(run: Run) -> bool:
    configured = "" if run.scenario.foreign_perfconfig else run.scenario.perfconfig or ""
    given = run.options.values("proc-map-timeout")
    return (given or re.findall(r"(?m)^\s*proc-map-timeout\s*=\s*(\d+)", configured))[-1:] == ["0"]


@rule(
    "maps.complete",
    Level.REQUIRED,
    source=f"{PERF_RECORD}, --data; proc_pid_maps(5)",
    needs=("data",),
)
def maps_complete(run: Run) -> Iterator[Check]:
    """Each executable map of a chosen process has a record, and with `-d` each readable one."""
    spaces = AddressSpaces(run)
    for pid in sorted(spaces.chosen()):
        if timeout_is_zero(run) or run.scenario.unprivileged:  # the actors are root's
            continue
        written = {record["addr"] for record in run.synthesized_for(RecordType.MMAP2, pid)}
        wanted = [mapping for mapping in spaces.steady(pid) if is_wanted(run, mapping)]
        who = run.who(pid)
        if wanted and not written:
            yield who.finding(f"{who} has no record for any of its {len(wanted)} maps", "MMAP2")
            continue
        for mapping in wanted:
            if mapping.start in written:
                yield None
            else:
                name = show("filename", as_bytes(mapping.path))
                yield who.finding(
                    f"{who} has no record of its map at {mapping.start:#x}, {name}", "MMAP2"
                )


@rule("maps.match-proc", Level.REQUIRED, source=uapi("PERF_RECORD_MMAP2"))
def maps_match_proc(run: Run) -> Iterator[Check]:
    """Every field of a synthesized map record is that of a map that the process has."""
    spaces = AddressSpaces(run)
    at = defaultdict(list)
    for snapshot in (spaces.before, spaces.live):
        for pid, mappings in snapshot.items():
            for mapping in mappings:
                at[pid, mapping.start].append(mapping)
    chosen = set(spaces.chosen())
    for record in run.synthesized:
        if record.type not in MAPS or (record.misc & TIMED_OUT and timeout_is_zero(run)):
            continue
        pid, who = record["pid"], run.who(record["pid"])
        candidates = [m for m in at[pid, record["addr"]] if is_wanted(run, m) is not False]
        if pid not in spaces.before and run.born_at_start(pid):
            # The recorder's own processes load code as they go, and the workload calls exec.
            if pid == run.tids.get(WORKLOAD) or record.misc & DATA or not candidates:
                continue
        elif pid not in chosen:
            yield misplaced(
                record, who, f"{who}: the {record} is of a process whose maps were not asked for"
            )
            continue
        elif (
            record.misc & DATA
            and run.options.allows_data_maps
            and spaces.before[pid] != spaces.live[pid]
        ):
            candidates = [
                m for m in candidates if m in spaces.before[pid] and m in spaces.live[pid]
            ]
            if not candidates:
                continue  # its heap moved during the scan
        if not candidates:
            name = show("filename", record["filename"])
            kind = "readable" if run.options.allows_data_maps else "executable"
            where = f"{name} at {record['addr']:#x}"
            yield misplaced(
                record, who, f"{who}: the {record} puts {where}, where no {kind} map starts"
            )
            continue
        own = {"tid": [pid]}
        findings = [
            compare(record, who, own | allowed_fields(record, m, False)) for m in candidates
        ]
        yield None if None in findings else findings[0]


@rule("maps.timeout", Level.REQUIRED, source=uapi("PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT"))
def maps_timeout(run: Run) -> Iterator[Check]:
    """When the time for a process's maps runs out, its last record has the flag that says so."""
    if timeout_is_zero(run):
        for pid in sorted(AddressSpaces(run).chosen()):
            records = run.synthesized_for(RecordType.MMAP2, pid)
            if records and records[-1].misc & TIMED_OUT:
                misc = USER | TIMED_OUT | records[-1].misc & (DATA | MISC_MMAP_BUILD_ID)
                yield compare(records[-1], run.who(pid), {"header.misc": [misc]})
            else:
                message = f"{run.who(pid)}: no time was allowed, but its maps end without the flag"
                yield run.who(pid).finding(message, "MMAP2", field="header.misc")


@rule(
    "maps.build-id",
    Level.REQUIRED,
    source=uapi("PERF_RECORD_MISC_MMAP_BUILD_ID"),
    needs=("buildid-mmap",),
)
def maps_build_id(run: Run) -> Iterator[Check]:
    """With `--buildid-mmap`, the map of a file that has a build id carries it."""
    if "buildid-mmap" not in run.options:
        return
    with_id = {(a.task.pid, m.start) for a in run.acts(Map) for m in a.maps if m.build_id}
    for record in [*run.synthesized, *run.live]:
        if record.type in MAPS and (record["pid"], record["addr"]) in with_id:
            who = run.who(record["pid"])
            message = f"{who}: the {record} has no build id, though its file has"
            yield None if "build_id" in record.fields else misplaced(record, who, message)
