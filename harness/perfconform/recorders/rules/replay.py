"""What a reader knows at each sample and after each step, against what was so at that moment.

The other rules ask whether each record is true. These ask whether the true records, in the order
and with the times that they have, add up to the truth. So they pass over a fact that a false
record gave, which is reported once, by the rule on that record.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import takewhile
from typing import NamedTuple

from perfconform.common.text import as_bytes, quoted
from perfconform.evidence.conditions import SLOTS
from perfconform.evidence.schema import Act, Mapping, Task
from perfconform.perfdata import Record, RecordType
from perfconform.perfdata.constants import MISC_CPUMODE_MASK
from perfconform.recorders.rules.base import (
    FILE_FORMAT,
    PERFS_READER,
    show,
    uapi,
)
from perfconform.recorders.rules.expected import accounts, paired
from perfconform.recorders.rules.expected_samples import caused
from perfconform.recorders.rules.history import is_a, names_file, slots_of
from perfconform.recorders.rules.maps import AddressSpaces, is_wanted, timeout_is_zero
from perfconform.recorders.rules.origins import TRACKING, USER
from perfconform.recorders.rules.reader import Reader, in_reading_order
from perfconform.recorders.rules.run import Run
from perfconform.recorders.scenarios.steps.base import STEPS
from perfconform.recorders.scenarios.steps.series import Loop
from perfconform.recorders.scenarios.steps.tasks import Birth, Exec, Exit, Process, Spin
from perfconform.results.rule import Check, Finding, Level, Policy, rule

_NAME, _NAMESPACES, _MAP = RecordType.COMM, RecordType.NAMESPACES, RecordType.MMAP2
_ORDERING = f"{FILE_FORMAT}, Ordering"
_POLICY = Policy.UPSET_BY_LOSS | Policy.BY_CHANCE


@dataclass(frozen=True)
class _Moment:
    """The actors between two steps, as far as the recording must tell of them."""

    tasks: dict[int, Task] = field(default_factory=dict)
    told: frozenset[tuple[RecordType, int]] = frozenset()
    """The threads whose name, and those whose namespaces, a reader must have been told."""
    maps: dict[int, tuple[Mapping, ...]] = field(default_factory=dict)
    """By process, the code of which it must have been told."""


class _Place(NamedTuple):
    """Where the reader is asked."""

    text: str
    moments: Sequence[_Moment]
    """Any of these may be the present one."""
    sample: Record | None = None
    is_end: bool = False


def _has(tid: int, moment: _Moment) -> bool:
    return tid in moment.tasks


def _at_start(run: Run) -> _Moment:
    tasks = {tid: p.task for tid in run.roles if (p := run.population.get(tid)) and p.steady}
    tasks = {tid: task for tid, task in tasks.items() if not run.born_at_start(tid)}
    told = {(t, tid) for tid in tasks for t in run.types_per_thread if run.must_know(tasks[tid])}
    # What changes in mid-scan, the recorder may find in any of its states.
    told = {
        (type, tid)
        for type, tid in told
        if len({_of_task(type, state) for state in run.population[tid].states}) == 1
    }
    spaces = AddressSpaces(run)
    has_maps = not (timeout_is_zero(run) or run.scenario.unprivileged)
    pids = {task.pid for task in tasks.values()}.intersection(spaces.wanted() if has_maps else ())
    maps = {pid: _code(run, spaces.due(pid)) for pid in pids}
    return _Moment(tasks, frozenset(told), maps)


def _code(run: Run, maps: Sequence[Mapping]) -> tuple[Mapping, ...]:
    return tuple(m for m in maps if "x" in m.permissions and is_wanted(run, m))


def _after(run: Run, act: Act, before: _Moment) -> _Moment:
    task, types, heard = act.task, STEPS[act.verb].records, run.tracks(act)
    tasks, told, maps = before.tasks | {task.tid: task}, set(before.told), dict(before.maps)
    earlier = before.tasks.get(task.tid, task)
    changed = {_NAME: task.name != earlier.name, _NAMESPACES: task.namespaces != earlier.namespaces}
    for type, has_changed in changed.items():
        if type in types and heard and type in run.types_per_thread:
            told.add((type, task.tid))
        elif type in types or has_changed or is_a(act, Birth, Exit):
            told.discard((type, task.tid))
    if is_a(act, Exit):
        del tasks[task.tid]
    elif is_a(act, Process):
        maps[task.pid] = maps.get(task.ppid, ()) if heard else ()
    elif _MAP in types:
        older = () if is_a(act, Exec) else maps.get(task.pid, ())
        kept = (m for m in older if all(m.end <= n.start or n.end <= m.start for n in act.maps))
        maps[task.pid] = (*kept, *_code(run, act.maps if heard else ()))
    return _Moment(tasks, frozenset(told), maps)


class _Replay:
    def __init__(self, run: Run) -> None:
        self._run, self._reader = run, Reader()
        self._acts = [act for act in run.evidence.acts if act.phase not in ("before", "watched")]
        self._moments = [_at_start(run)]
        for act in self._acts:
            self._moments.append(_after(run, act, self._moments[-1]))
        self._found: set[tuple[RecordType, int]] = set()
        of_steps = (record for book in accounts(run).values() for record in book.found)
        self._judged = {*map(id, run.synthesized), *map(id, of_steps)}
        self.checks: dict[RecordType, list[Check]] = {_NAME: [], _NAMESPACES: [], _MAP: []}
        for place in self._places():
            self._ask(place)

    def _places(self) -> Iterator[_Place]:
        """Read the recording. The kernel's record of a step shows how far the scenario has come."""
        run, moments = self._run, self._moments
        numbers = {(act.began, act.role): n for n, act in enumerate(self._acts, 1)}
        marks = [(numbers[due.act.began, due.act.role], r) for r, due in paired(run, *TRACKING)]
        marks.sort(key=lambda mark: (mark[0], mark[1].time or 0))
        # The clocks of two CPUs may disagree, which is not the recorder's fault.
        times, latest = {}, 0
        for _, record in marks:
            if record.time is not None:
                times[id(record)] = latest = max(latest + 1, record.time)
        steps = {
            id(k.sample): numbers.get((k.round.act.began, k.round.act.role)) for k in caused(run)
        }
        unpaired = (book.due for book in accounts(run).values() if book.found and not book.pairs)
        may_start_unmarked = {numbers[d.act.began, d.act.role] for dues in unpaired for d in dues}
        busy = {act.task.tid for act in run.acts(Spin, Loop)}
        marked, pending = {id(record) for _, record in marks}, [n for n, _ in reversed(marks)]
        done = begun = 0
        for record in in_reading_order(run, times):
            coming = pending[-1] if pending else len(moments)
            if record.type == RecordType.SAMPLE and record.fields.get("tid") in busy:
                step = steps.get(id(record)) or 0
                first, last = (step, step) if done < step < coming else (done, coming)
                # A thread that has a sample is still there, though its exit may come next.
                alive = takewhile(partial(_has, record["tid"]), moments[first : last + 1])
                if possible := list(alive):
                    yield _Place(f"at the {record}", possible, record)
            elif id(record) in marked:
                if begun < coming:
                    act, end = self._acts[coming - 1], coming + (coming in may_start_unmarked)
                    yield _Place(f"before `{act.verb}: {act.role}`", moments[done:end])
                begun = pending.pop()
                done = done if pending and pending[-1] == begun else begun
            self._reader.take(record)
        yield _Place("at the end", moments[-1:], is_end=True)

    def _ask(self, place: _Place) -> None:
        if self._run.is_lazy and not place.sample:
            return
        for tid in [place.sample["tid"]] if place.sample else place.moments[0].tasks:
            if not all(_has(tid, moment) for moment in place.moments):
                continue
            for type in _NAME, _NAMESPACES:
                if all((type, tid) in moment.told for moment in place.moments):
                    self._note(type, tid, self._state(place, type, tid))
            pid = place.moments[0].tasks[tid].pid
            for mapping, address in (
                self._addresses(place, pid) if place.sample or pid == tid else ()
            ):
                self._note(_MAP, tid, self._map(place, tid, pid, mapping, address))

    def _note(self, type: RecordType, tid: int, finding: Finding | None) -> None:
        """What a reader has got wrong, it keeps getting wrong. The first time says it all."""
        if finding and (type, tid) in self._found:
            return
        self._found |= {(type, tid)} if finding else set()
        self.checks[type].append(finding)

    def _state(self, place: _Place, type: RecordType, tid: int) -> Finding | None:
        run, reader = self._run, self._reader
        source = (reader.names if type == _NAME else reader.namespaces).get(tid)
        states = [moment.tasks[tid] for moment in place.moments]
        if run.reads_proc_late:  # and so may have found what came next
            history = run.history.states[tid]
            states += history[history.index(states[0]) :]
        right = [_of_task(type, task) for task in states]
        if source and _of_record(source) in right:
            return None
        if source and source["tid"] == tid and not run.history.is_true(source):
            return None
        tellers = (r for r in run.about(type, tid) if _of_record(r) in right)
        what = "name" if type == _NAME else "namespaces"
        known = _of_record(source) if source else None
        return self._wrong(place, type, tid, what, known, right[0], source, next(tellers, None))

    def _addresses(self, place: _Place, pid: int) -> Iterator[tuple[Mapping, int]]:
        first, *others = (moment.maps.get(pid, ()) for moment in place.moments)
        sample = place.sample
        if sample and (sample.misc & MISC_CPUMODE_MASK != USER or "ip" not in sample.fields):
            return
        for mapping in first:
            address = sample["ip"] if sample else mapping.start
            if mapping.start <= address < mapping.end and all(mapping in own for own in others):
                yield mapping, address

    def _map(
        self, place: _Place, tid: int, pid: int, mapping: Mapping, address: int
    ) -> Finding | None:
        source = self._reader.map_at(pid, address)
        if source and (_locates(source, mapping) or self._is_reported_elsewhere(source)):
            return None
        tellers = (
            record
            for record in self._run.about(_MAP, pid)
            if 0 <= address - record["addr"] < record["len"] and _locates(record, mapping)
        )
        right = _file_at(as_bytes(mapping.path), mapping.offset + address - mapping.start)
        known = None
        if source:
            known = _file_at(source["filename"], source["pgoff"] + address - source["addr"])
        what = f"file at {address:#x}"
        return self._wrong(place, _MAP, tid, what, known, right, source, next(tellers, None))

    def _is_reported_elsewhere(self, record: Record) -> bool:
        """No other rule holds the kernel's records of heaps and stacks to the evidence."""
        return id(record) in self._judged and not self._run.history.is_true(record)

    def _wrong(
        self,
        place: _Place,
        type: RecordType,
        tid: int,
        what: str,
        known: str | None,
        right: str,
        source: Record | None,
        teller: Record | None,
    ) -> Finding | None:
        """`source` is the record that the reader goes by, and `teller` one that it should."""
        # Away from samples, a missing record is left to the rules on completeness, and one that
        # is still to come has done no harm.
        if not place.sample and not (teller and (source or place.is_end)):
            return None
        who = self._run.who(tid)
        has = f"has the {what} {known}, from the {source}" if source else f"has no {what}"
        finding = who.finding(
            f"{who}: {place.text}, a reader {has}; expected {right}",
            type.name,
            expected=right,
            actual=known or "nothing",
        )
        if shown := teller or source or place.sample:
            finding = replace(finding, offset=shown.offset, excerpt=shown.excerpt())
        if teller:
            return replace(
                finding, cause="the right record comes too late, or a later one undoes it"
            )
        return finding


def _of_task(type: RecordType, task: Task) -> str:
    return quoted(as_bytes(task.name)) if type == _NAME else _slots(task.namespaces)


def _of_record(record: Record) -> str:
    return quoted(record["comm"]) if record.type == _NAME else _slots(slots_of(record))


def _slots(namespaces: Sequence[tuple[int, int]]) -> str:
    return " ".join(f"{slot}:{ino:#x}" for slot, (_, ino) in zip(SLOTS, namespaces, strict=False))


def _locates(record: Record, mapping: Mapping) -> bool:
    is_in_step = record["addr"] - record["pgoff"] == mapping.start - mapping.offset
    return names_file(record, mapping) and (is_in_step or not mapping.inode)


def _file_at(path: bytes, offset: int) -> str:
    return f"{show('filename', path)}+{offset:#x}" if path not in (b"", b"//anon") else "//anon"


@lru_cache(maxsize=1)
def _replayed(run: Run) -> dict[RecordType, list[Check]]:
    return _Replay(run).checks


@rule("replay.names", Level.REQUIRED, source=uapi(f"PERF_RECORD_COMM; {_ORDERING}"), policy=_POLICY)
def replay_names(run: Run) -> Iterator[Check]:
    """Read in time order, the records give a thread its name at each sample and after each step."""
    yield from _replayed(run)[_NAME]


@rule(
    "replay.maps",
    Level.REQUIRED,
    source=f"{PERFS_READER}, machine__process_fork_event; {_ORDERING}",
    policy=_POLICY,
)
def replay_maps(run: Run) -> Iterator[Check]:
    """Read in time order, the records give the file and offset of each sample's address, and of
    all code after each step. A FORK hands on the parent's maps, and ends those known before."""
    yield from _replayed(run)[_MAP]


@rule(
    "replay.namespaces",
    Level.REQUIRED,
    source=uapi(f"PERF_RECORD_NAMESPACES; {_ORDERING}"),
    policy=_POLICY,
    needs=("namespaces",),
)
def replay_namespaces(run: Run) -> Iterator[Check]:
    """Read in time order, the records give a thread its namespaces at each sample and after each
    step."""
    yield from _replayed(run)[_NAMESPACES]
