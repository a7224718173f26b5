"""What a NAMESPACES record can be held to without the machine that wrote it."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np

from perfconform.files.rules.records import misfit
from perfconform.files.scan import UAPI, Scan, batch_rule, in_record, sweep
from perfconform.perfdata import Record, RecordType
from perfconform.perfdata.chains import Indexes
from perfconform.perfdata.columns import Columns, Mask
from perfconform.perfdata.constants import INITIAL_NAMESPACES, NAMESPACE_SLOTS
from perfconform.results.rule import Bulk, Check, Finding, Flaw, Level, Policy, rule

SOURCE = f"{UAPI}, PERF_RECORD_NAMESPACES"
SLOTS = len(NAMESPACE_SLOTS)
COUNT_AT, SLOTS_AT = 16, 24

Problem = tuple[str, str, str]
"""A slot's name, what it should hold, and what is wrong with it."""
Slots = dict[str, tuple[int, int]]


@batch_rule("namespaces.shape", Level.REQUIRED, source=SOURCE)
def namespaces_shape(columns: Columns, scan: Scan) -> Iterator[Check]:
    """A NAMESPACES record has at least the seven slots, as many as nr_namespaces says, and then
    exactly the sample-id trailer."""

    def explain(record: Record) -> Finding:
        if record.damaged or (number := record["nr_namespaces"]) >= SLOTS:
            return misfit(record)
        problem = f"has {number} slots"
        return in_record(record, "nr_namespaces", problem, expected=SLOTS, actual=number)

    if RecordType.NAMESPACES in columns.counts and scan.attributes:
        rows, sound = _shapes(columns)
        yield sweep(len(rows), columns, rows[~sound], explain)


@batch_rule("namespaces.slots", Level.REQUIRED, source=f"{SOURCE}")
def namespaces_slots(columns: Columns, scan: Scan) -> Iterator[Check]:
    """The filled slots hold one device and different inodes, and an initial namespace is in the
    slot of its own kind."""
    problems: dict[tuple[int, ...], Problem | None] = {}
    for row, words in _slot_words(columns):
        # Nearly all tasks share their namespaces with many others.
        if words not in problems:
            pairs = zip(words[0::2], words[1::2], strict=True)
            problems[words] = _contradiction(dict(zip(NAMESPACE_SLOTS, pairs, strict=True)))
        problem = problems[words]
        yield problem and Flaw(problem, partial(_explain, columns.batch[row], problem))


class _Gaps:
    def __init__(self) -> None:
        self.counts = Counter[tuple[str, ...]]()
        """How many records have each set of empty slots."""
        self.firsts: dict[tuple[str, ...], Record] = {}


@rule(
    "namespaces.filled",
    Level.RECOMMENDED,
    source=SOURCE,
    policy=Policy.UPSET_BY_BYSTANDERS | Policy.EACH_BATCH | Policy.ALSO_AT_END,
)
def namespaces_filled(scan: Scan) -> Iterator[Check]:
    """No slot is empty, unless the task has exited: then the slots are empty except for pid and
    user, or all empty if it went while it was being read. A kernel that is built without a kind of
    namespace, which may be any but mnt, leaves that slot empty in every record."""
    gaps = scan.memory(_Gaps)
    if not scan.ended:
        for row, words in _slot_words(scan.columns):
            gaps.counts[empty := _empty_slots(words)] += 1
            if empty not in gaps.firsts:
                gaps.firsts[empty] = scan.columns.batch[row]
        return
    for empty, number in gaps.counts.items():
        lost = [n for n in empty if n == "mnt" or any(n not in other for other in gaps.counts)]
        if lost and not set(empty) >= set(NAMESPACE_SLOTS) - {"pid", "user"}:
            problem = lost[0], "a device and an inode", "is empty"
            explain = partial(_explain, gaps.firsts[empty], problem)
            yield Bulk(number, [Flaw(problem, explain, number)])
        else:
            yield Bulk(number)


def _contradiction(slots: Slots) -> Problem | None:
    filled = {name: slot for name, slot in slots.items() if any(slot)}
    devices = [dev for dev, _ in filled.values()]
    seen: dict[int, str] = {}
    for name, (dev, ino) in filled.items():
        if not dev or not ino:
            return name, "a device and an inode", "is half empty"
        if INITIAL_NAMESPACES.get(ino, name) != name:
            return (
                name,
                f"a {name} namespace",
                f"holds the initial {INITIAL_NAMESPACES[ino]} namespace",
            )
        if ino in seen:
            return name, f"a {name} namespace", f"holds the same namespace as the {seen[ino]} slot"
        if dev != (usual := max(devices, key=devices.count)):
            return name, f"device {usual}", "is on another device than the rest"
        seen[ino] = name
    return None


@lru_cache(maxsize=256)
def _empty_slots(words: tuple[int, ...]) -> tuple[str, ...]:
    slots = zip(NAMESPACE_SLOTS, words[0::2], words[1::2], strict=True)
    return tuple(name for name, dev, ino in slots if not dev and not ino)


def _shapes(columns: Columns) -> tuple[Indexes, Mask]:
    """The NAMESPACES records, and which of them have a sound shape."""
    which = columns.types[columns.others] == RecordType.NAMESPACES
    rows = columns.others[which]
    numbers = columns.counts_at(columns.starts[rows] + COUNT_AT)
    return rows, (numbers >= SLOTS) & (columns.body_sizes[which] == 16 + 16 * numbers)


def _slot_words(columns: Columns) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Each sound NAMESPACES record's row, and the device and inode of each of its slots."""
    if RecordType.NAMESPACES not in columns.counts:
        return
    rows, sound = _shapes(columns)
    rows = rows[sound]
    words = columns.words(columns.starts[rows, np.newaxis] + SLOTS_AT + 8 * np.arange(2 * SLOTS))
    yield from zip(rows.tolist(), map(tuple, words.tolist()), strict=True)


def _explain(record: Record, problem: Problem) -> Finding:
    name, expected, wrong = problem
    index = NAMESPACE_SLOTS.index(name)
    return in_record(
        record,
        f"link_info[{index}].ino",
        f"for thread {record['tid']}: the {name} slot {wrong}",
        expected=expected,
        actual="device {dev}, inode {ino:#x}".format_map(record["link_info"][index]),
    )
