"""Build ids, in the table and in the kernel's maps, against those of the real files."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from perfconform.common.grouping import by
from perfconform.common.text import as_bytes, as_text, quoted
from perfconform.evidence.schema import Mapping
from perfconform.perfdata import RecordType
from perfconform.perfdata.constants import BUILD_ID_MAX, MISC_BUILD_ID_SIZE, MISC_CPUMODE_MASK
from perfconform.recorders.rules.base import FILE_FORMAT, PERF_RECORD, value_of
from perfconform.recorders.rules.features import readable
from perfconform.recorders.rules.kernel_maps import build_ids_of, kernel_part, shows_kernel
from perfconform.recorders.rules.run import KERNEL, MAPS, USER, Run
from perfconform.recorders.scenarios.steps.tasks import Exec, Exit
from perfconform.results.rule import Check, Finding, Level, Policy, Skipped, rule

_HOST = -1
_VDSO = "[vdso]"


@dataclass(frozen=True)
class _Entry:
    """One of the BUILD_ID feature, or a HEADER_BUILD_ID record."""

    offset: int
    misc: int
    pid: int
    path: bytes
    id: bytes

    @classmethod
    def of(cls, offset: int, misc: int, fields: dict[str, Any]) -> "_Entry":
        return cls(offset, misc, fields["pid"], fields["filename"], fields["build_id"])

    @property
    def mode(self) -> int:
        return self.misc & MISC_CPUMODE_MASK

    def has(self, build_id: str) -> bool:
        """An entry without a size fills a short id up with zeros. None holds a longer one whole."""
        right = bytes.fromhex(build_id)[:BUILD_ID_MAX]
        sized = self.misc & MISC_BUILD_ID_SIZE
        return self.id == (right if sized else right.ljust(BUILD_ID_MAX, b"\0"))

    def finding(self, what: str, actual: object, expected: object) -> Finding:
        message = f"the build-id entry of {quoted(self.path)} has {what} {actual}"
        return Finding(f"{message}; expected {expected}", self.offset, str(expected), str(actual))


def _entries(run: Run) -> list[_Entry]:
    entries = [
        _Entry.of(r.offset, r.misc, r.fields) for r in run.of_type(RecordType.HEADER_BUILD_ID)
    ]
    if feature := readable(run, "build_id"):
        starts = [span.start for span in feature.spans() if span.name.endswith("header.type")]
        entries += (
            _Entry.of(at, e["misc"], e) for at, e in zip(starts, feature.value, strict=True)
        )
    return entries


def _known_maps(run: Run) -> dict[int, list[Mapping]]:
    """Every map that the agent saw, by process."""
    maps: dict[int, list[Mapping]] = defaultdict(list)
    for space in (*run.evidence.before.spaces, *run.evidence.live.spaces):
        maps[space.pid] += space.maps
    for act in run.evidence.acts:
        maps[act.task.pid] += act.maps
    return maps


def _knows_ids(run: Run) -> bool:
    """A bundle from before these rules has neither the kernel's id nor that of the vDSO."""
    maps = (m for space in run.evidence.live.spaces for m in space.maps if m.path == _VDSO)
    return bool(run.evidence.kernel.build_id or any(mapping.build_id for mapping in maps))


@rule(
    "build-ids.true",
    Level.REQUIRED,
    source=f"{FILE_FORMAT}, HEADER_BUILD_ID",
    policy=Policy.BY_CHANCE,
)
def build_ids_true(run: Run) -> Iterator[Check]:
    """Each entry of the build-id table names a binary that was mapped, with the id that it has."""
    if not _knows_ids(run):
        return
    if not (entries := _entries(run)):
        yield Skipped("the recording has no table of build ids")
    known = by(lambda m: as_bytes(m.path), {m for own in _known_maps(run).values() for m in own})
    records = by(lambda record: record["filename"], run.of_type(*MAPS))
    guests = {guest.pid for guest in run.evidence.guests}
    for entry in entries:
        part = kernel_part(entry.path)
        if entry.pid in guests:
            continue
        if entry.pid != _HOST:
            yield entry.finding("pid", entry.pid, _HOST)
        elif part and not any(r["pid"] != _HOST for r in records.get(entry.path, ())):
            yield _kernel_entry(run, entry, part)
        elif entry.mode != USER:
            yield entry.finding("CPU mode", entry.mode, USER)
        elif entry.path not in known and entry.path not in records:
            yield entry.finding("the name of", "no mapped file", "one that was mapped")
        elif ids := {mapping.build_id for mapping in known.get(entry.path, ())}:
            # A task that the agent cannot see may have another binary at the same path.
            shared = any(
                run.is_outside(r) or run.is_bystander(r) for r in records.get(entry.path, ())
            )
            unreadable = "" in ids and not entry.path.startswith(as_bytes(run.evidence.stage))
            if any(entry.has(id) for id in ids if id):
                yield None
            elif not (shared or unreadable):
                yield entry.finding("id", entry.id.hex(), " or ".join(sorted(ids)) or "no entry")


def _kernel_entry(run: Run, entry: _Entry, part: str) -> Check:
    right = build_ids_of(run.evidence.kernel).get(part)
    if right is None:
        return entry.finding("the name of", "no loaded module", "one that was mapped")
    if entry.mode != KERNEL:
        return entry.finding("CPU mode", entry.mode, KERNEL)
    return None if not right or entry.has(right) else entry.finding("id", entry.id.hex(), right)


@rule(
    "build-ids.complete",
    Level.REQUIRED,
    source=f"{FILE_FORMAT}, HEADER_BUILD_ID; {PERF_RECORD}, --buildid-all",
    policy=Policy.BY_CHANCE,
    needs=("buildid-all",),
)
def build_ids_complete(run: Run) -> Iterator[Check]:
    """With a build-id table, or under `--buildid-all`, each binary with samples has its build id in
    the table or in its MMAP2 record.

    With the flag, so has each that is mapped. A reader that lacks the id takes its symbols from
    whatever it finds at the path.
    """
    if not _knows_ids(run):
        return
    entries, everything = _entries(run), "buildid-all" in run.options
    if not (entries or everything):
        yield Skipped("the recording has no table of build ids")
        return
    listed = by(lambda entry: _name(entry.path, entry.mode), entries)
    in_maps = {
        (_name(r["filename"], r.misc & MISC_CPUMODE_MASK), value_of(r, "build_id"))
        for r in run.of_type(*MAPS)
    }

    def check(name: str, id: str) -> Check:
        in_table = any(entry.has(id) for entry in listed.get(name, ()))
        if in_table or (name, id[: 2 * BUILD_ID_MAX]) in in_maps:
            return None
        reason = "is mapped" if everything else "has samples"
        return Finding(f"{quoted(name)} {reason}, and its build id {id} is nowhere", expected=id)

    for path, id in sorted(_wanted_files(run, everything)):
        yield check(path, id)
    wanted = _wanted_kernel_parts(run, everything)
    for part, id in build_ids_of(run.evidence.kernel).items():
        if id and part in wanted:
            yield check(part, id)


def _name(path: bytes, mode: int) -> str:
    return kernel_part(path) if mode == KERNEL else as_text(path)


def _addresses(run: Run, mode: int) -> set[tuple[int, int]]:
    samples = (s for s in run.of_type(RecordType.SAMPLE) if s.misc & MISC_CPUMODE_MASK == mode)
    return {(s.fields.get("pid", 0), s.fields.get("ip", 0)) for s in samples}


def _wanted_files(run: Run, everything: bool) -> Iterator[tuple[str, str]]:
    """Those of the actors that a recorder can still read when it ends."""
    maps = _known_maps(run)
    recorded = {(r["pid"], r["addr"], r["filename"]) for r in run.of_type(*MAPS)}
    hit = by(lambda place: place[0], _addresses(run, USER))
    gone = {act.task.pid for act in run.acts(Exit, Exec)}
    yield from {
        (m.path, m.build_id)
        for pid in {act.task.pid for act in run.evidence.acts} - gone
        for m in maps[pid]
        if m.build_id and m.inode and not m.path.endswith(" (deleted)") and "x" in m.permissions
        if (pid, m.start, as_bytes(m.path)) in recorded
        if everything or any(m.start <= ip < m.end for _, ip in hit.get(pid, ()))
    }


def _wanted_kernel_parts(run: Run, everything: bool) -> set[str]:
    if not shows_kernel(run):
        return set()
    hit = {ip for _, ip in _addresses(run, KERNEL)}
    return {
        kernel_part(record["filename"])
        for record in run.kernel_maps
        if record["pid"] == _HOST
        if everything or any(0 <= ip - record["addr"] < record["len"] for ip in hit)
    }
