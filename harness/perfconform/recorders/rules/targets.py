"""The records that say what was recorded where: ID_INDEX, THREAD_MAP, CPU_MAP and EVENT_UPDATE."""

import math
from collections.abc import Collection, Iterator
from typing import Any

from perfconform.common.grouping import by
from perfconform.common.text import as_bytes, as_text
from perfconform.evidence.conditions import WORKLOAD
from perfconform.evidence.events import BREAKPOINT, SOFTWARE, TRACEPOINT
from perfconform.evidence.hardware import listed, numbers
from perfconform.perfdata import Attribute, Record, RecordType
from perfconform.recorders.rules.base import FILE_FORMAT, misplaced, show, wrong_field
from perfconform.recorders.rules.features import readable
from perfconform.recorders.rules.run import Run, Who
from perfconform.results.rule import Check, Finding, Level, rule

ANY = -1
"""In place of a CPU or a thread."""

_RECORDING = Who("the recording")
_CLOCKS, _DUMMY = (0, 1), 9
_UNIT, _SCALE, _NAME, _CPUS = range(4)
_NANOSECONDS_IN = {b"nsec": 1, b"ns": 1, b"usec": 1e3, b"us": 1e3, b"msec": 1e6, b"ms": 1e6}


def _threads(run: Run) -> tuple[set[int], set[int]]:
    """Those on which events must have been opened, and those on which they may."""
    if run.options.cpu_wide:
        return {ANY}, {ANY}
    if not run.options.attaches:
        workload = {run.tids[WORKLOAD]} if WORKLOAD in run.tids else set()
        return workload, workload
    pids, tids = ({int(id) for id in run.options.values(feature)} for feature in ("pid", "tid"))
    chosen = {tid: p for tid, p in run.population.items() if p.task.pid in pids or tid in tids}
    return {tid for tid, p in chosen.items() if p.steady and not p.task.zombie}, set(chosen)


def _is_online(run: Run, cpus: Collection[int], all_of_them: bool) -> bool:
    """Without the hardware in the evidence, all that is known is how many there are."""
    machine = run.evidence.machine
    if states := [numbers(state.online) for state in run.evidence.hardware]:
        return any(set(cpus) == own if all_of_them else set(cpus) <= own for own in states)
    exist = all(0 <= cpu < machine.cpus_present for cpu in cpus)
    return exist and (len(set(cpus)) == machine.cpus_online or not all_of_them)


def _are_recorded(run: Run, cpus: Collection[int]) -> bool:
    """Under -C, a recorder may follow tasks on the other CPUs too."""
    chosen = {int(cpu) for cpu in run.options.values("cpu")}
    if set(cpus) == {ANY}:
        return not (run.options.cpu_wide or chosen)
    return len(set(cpus)) == len(cpus) and (set(cpus) == chosen or _is_online(run, cpus, True))


def _cpus_of(map: dict[str, Any]) -> list[int]:
    if "mask" in map:
        bits = 8 * map["long_size"]
        words = enumerate(map["mask"])
        return [at * bits + bit for at, word in words for bit in range(bits) if word >> bit & 1]
    if "cpu" in map:
        return [ANY if cpu == 0xFFFF else cpu for cpu in map["cpu"]]
    if "any_cpu" not in map:
        return []
    span = range(map["start_cpu"], map["end_cpu"] + 1) if map["start_cpu"] != 0xFFFF else ()
    return [*[ANY] * bool(map["any_cpu"]), *span]


def _wrong_cpus(run: Run, record: Record, field: str, cpus: Collection[int]) -> Finding:
    expected = ",".join(run.options.values("cpu")) or "those that are online"
    return wrong_field(record, _RECORDING, field, listed(set(cpus)) or "none", expected, "CPUs")


@rule("targets.maps", Level.REQUIRED, source="tools/lib/perf/include/perf/event.h, THREAD_MAP")
def targets_maps(run: Run) -> Iterator[Check]:
    """THREAD_MAP and CPU_MAP list the threads and the CPUs that the flags choose."""
    needed, allowed = _threads(run)
    for record in run.of_type(RecordType.THREAD_MAP):
        tids = [entry["pid"] for entry in record["entries"]]
        if not needed <= set(tids) <= allowed or len(set(tids)) < len(tids):
            actual, expected = (", ".join(map(str, sorted(own))) for own in (tids, needed))
            yield wrong_field(record, _RECORDING, "nr", actual[:200], expected[:200], "threads")
        for index, entry in enumerate(record["entries"]):
            known = run.population.get(entry["pid"])
            states = known.states if known else ()
            if run.reads_proc_late:
                states = tuple(run.history.states.get(entry["pid"], ()))
            names = [as_bytes(state.name) for state in states] if known else [b"dummy"]
            if entry["comm"] in (b"", *names) or (known and not known.name_known):
                yield None
            else:
                actual, expected = show("comm", entry["comm"]), show("comm", names[-1])
                field = f"entries[{index}].comm"
                yield wrong_field(record, run.who(entry["pid"]), field, actual, expected)
    for record in run.of_type(RecordType.CPU_MAP):
        cpus = _cpus_of(record["data"])
        yield None if _are_recorded(run, cpus) else _wrong_cpus(run, record, "data", cpus)


@rule("targets.id-index", Level.REQUIRED, source=f"{FILE_FORMAT}, PERF_RECORD_ID_INDEX")
def targets_id_index(run: Run) -> Iterator[Check]:
    """ID_INDEX gives each id once, with the CPU and the thread of its event, and its buffer."""
    assert run.header is not None
    records = run.of_type(RecordType.ID_INDEX)
    entries = [(r, at, entry) for r in records for at, entry in enumerate(r["entries"])]
    if not records or run.evidence.guests:
        return
    owners = {id: attribute for attribute in run.header.attributes for id in attribute.ids}
    if missing := owners.keys() - {entry["id"] for *_, entry in entries}:
        yield misplaced(records[0], _RECORDING, f"the {records[0]} lacks the id {min(missing)}")
    needed, allowed = _threads(run)
    seen = _seen_with_ids(run, needed)
    rings = sorted({entry["tid" if entry["cpu"] == ANY else "cpu"] for *_, entry in entries})
    ring_of: dict[int, int] = {}
    places: set[tuple[int, int, int]] = set()
    for record, at, entry in entries:
        if (attribute := owners.get(entry["id"])) is None:
            continue  # the file rules report it
        cpu, tid, idx = entry["cpu"], entry["tid"], entry["idx"]
        cpus, tids = seen.get(entry["id"], (set(), set()))
        ring = tid if cpu == ANY else cpu
        tracks_all = tid == ANY and (attribute["type"], attribute["config"]) == (SOFTWARE, _DUMMY)
        wrong = None
        if cpu == ANY and not _are_recorded(run, [ANY]):
            wrong = "cpu", "a CPU"
        elif cpu != ANY and (cpus - {cpu} or not _is_online(run, [cpu], False)):
            wrong = "cpu", f"{listed(cpus)}, as in its records" if cpus else "one that is online"
        elif not tracks_all and (tid not in allowed or tids - {tid}):
            wrong = "tid", " or ".join(map(str, sorted(tids or allowed)[:8]))
        elif (attribute.offset, cpu, tid) in places:
            wrong = "id", "one id for each event, CPU and thread"
        elif idx >= len(rings) or ring_of.setdefault(idx, ring) != ring:
            wrong = "idx", str(rings.index(ring))
        places.add((attribute.offset, cpu, tid))
        yield wrong and wrong_field(
            record, _RECORDING, f"entries[{at}].{wrong[0]}", str(entry[wrong[0]]), wrong[1]
        )


def _seen_with_ids(run: Run, chosen: set[int]) -> dict[int, tuple[set[int], set[int]]]:
    """For each id: the CPUs of the kernel's records, and those of their threads that were chosen.

    Any other thread has inherited the event, and its id with it.
    """
    seen: dict[int, tuple[set[int], set[int]]] = {}
    samples = (record.fields for record in run.of_type(RecordType.SAMPLE))
    own = set(map(id, [*run.synthesized, *run.kernel_maps]))
    trailers = (r.sample_id for r in run.records if r.sample_id.get("time") and id(r) not in own)
    for fields in (*samples, *trailers):
        cpus, tids = seen.setdefault(fields.get("identifier", fields.get("id", 0)), (set(), set()))
        cpus.update([fields["cpu"]] if "cpu" in fields else ())
        tids.update({fields.get("tid", ANY)} & chosen - {ANY})
    return seen


@rule(
    "targets.event-update",
    Level.REQUIRED,
    source="tools/lib/perf/include/perf/event.h, EVENT_UPDATE",
)
def targets_event_update(run: Run) -> Iterator[Check]:
    """EVENT_UPDATE gives an event its own name and CPUs, and a unit that fits its scale."""
    assert run.header is not None
    owners = {id: attribute for attribute in run.header.attributes for id in attribute.ids}
    described = readable(run, "event_desc")
    names = {id: event.name for event in (described.value if described else ()) for id in event.ids}
    updates = (record for record in run.of_type(RecordType.EVENT_UPDATE) if record["id"] in owners)
    for records in by(lambda record: owners[record["id"]].offset, updates).values():
        attribute = owners[records[0]["id"]]
        if attribute["type"] in (SOFTWARE, TRACEPOINT, BREAKPOINT):
            yield from _unit(attribute, records)
        for record in records:
            value, name = record["value"], names.get(record["id"])
            if record["type"] == _NAME and name not in (None, value):
                actual, expected = show("name", value), f"{show('name', name)}, as in EVENT_DESC"
                yield wrong_field(record, _RECORDING, "value", actual, expected, "the name")
            elif record["type"] == _CPUS and not _are_its_cpus(run, attribute, _cpus_of(value)):
                yield _wrong_cpus(run, record, "value", _cpus_of(value))
            else:
                yield None


def _are_its_cpus(run: Run, attribute: Attribute, cpus: list[int]) -> bool:
    """A hardware event may exist on some kinds of core alone."""
    if attribute["type"] in (SOFTWARE, TRACEPOINT, BREAKPOINT):
        return cpus == [ANY] or _are_recorded(run, cpus)
    return bool(cpus) and (cpus == [ANY] or _is_online(run, cpus, False))


def _unit(attribute: Attribute, records: list[Record]) -> Iterator[Check]:
    """A reader multiplies a count by the scale. Clocks count nanoseconds, and the rest events."""
    given = {record["type"]: record for record in records}
    unit = given[_UNIT]["value"] if _UNIT in given else b""
    is_clock = attribute["type"] == SOFTWARE and attribute["config"] in _CLOCKS
    if unit and not (is_clock and unit in _NANOSECONDS_IN):
        expected = "a unit of time" if is_clock else "none"
        yield wrong_field(given[_UNIT], _RECORDING, "value", show("", unit), expected, "the unit")
        return
    scale = given[_SCALE]["value"] if _SCALE in given else 1
    right = 1 / _NANOSECONDS_IN.get(unit, 1)
    if not math.isclose(scale, right):
        expected = f"{right:g}, for {as_text(unit) or 'no unit'}"
        record = given.get(_SCALE) or given[_UNIT]
        yield wrong_field(record, _RECORDING, "value", f"{scale:g}", expected, "the scale")
