"""What a NAMESPACES record can be held to without the machine that wrote it."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np

from perfconform.files.rules.records import misfit
from perfconform.files.scan import UAPI, Scan, batch_rule, in_record, sweep
from perfconform.perfdata import Record, RecordType
from perfconform.perfdata.chains import Indexes
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.constants import INITIAL_NAMESPACES, NAMESPACE_SLOTS
from perfconform.perfdata.fields import STRUCT_PREFIX
from perfconform.perfdata.rows import Mask, Words, byte_rows
from perfconform.results.rule import Bulk, Check, Finding, Flaw, Level, Policy, rule

SOURCE = f"{UAPI}, PERF_RECORD_NAMESPACES"
SLOTS = len(NAMESPACE_SLOTS)
COUNT_AT, SLOTS_AT = 16, 24

Problem = tuple[str, str, str]
"""A slot's name, what it should hold, and what is wrong with it."""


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
    """The filled slots of a NAMESPACES record hold one device and different inodes, and an initial
    namespace is in the slot of its own kind."""
    if RecordType.NAMESPACES not in columns.counts:
        return
    rows, words = _slot_words(columns)
    suspects = _suspects(words[0::2], words[1::2])
    yield Bulk(len(rows) - len(suspects))
    for row, own in zip(rows[suspects].tolist(), words.T[suspects].tolist(), strict=True):
        problem = _contradiction(tuple(own))
        yield problem and Flaw(problem, partial(_explain, columns.batch[row], problem))


class _Gaps:
    def __init__(self) -> None:
        self.counts = Counter[tuple[str, ...]]()
        """How many records have each set of empty slots."""
        self.firsts: dict[tuple[str, ...], Record] = {}

    def enter(self, columns: Columns) -> None:
        rows, words = _slot_words(columns)
        bit_of_slot = np.uint8(1) << np.arange(SLOTS, dtype=np.uint8)[:, np.newaxis]
        sets = np.bitwise_or.reduce(((words[0::2] | words[1::2]) == 0) * bit_of_slot, axis=0)
        distinct, firsts, counts = np.unique(sets, return_index=True, return_counts=True)
        for first, bits, count in sorted(zip(firsts, distinct, counts.tolist(), strict=True)):
            empty = tuple(name for n, name in enumerate(NAMESPACE_SLOTS) if bits >> n & 1)
            self.counts[empty] += count
            if empty not in self.firsts:
                self.firsts[empty] = columns.batch[rows[first]]


@rule(
    "namespaces.filled",
    Level.RECOMMENDED,
    source=SOURCE,
    policy=Policy.UPSET_BY_BYSTANDERS | Policy.EACH_BATCH | Policy.ALSO_AT_END,
)
def namespaces_filled(scan: Scan) -> Iterator[Check]:
    """No slot of a NAMESPACES record is empty, unless the task has exited: then the slots are empty
    except for pid and user, or all empty if it went while it was being read. A kernel that is built
    without a kind of namespace, which may be any but mnt, leaves that slot empty in every
    record."""
    gaps = scan.memory(_Gaps)
    if not scan.ended:
        if RecordType.NAMESPACES in scan.columns.counts:
            gaps.enter(scan.columns)
        return
    for empty, number in gaps.counts.items():
        lost = [n for n in empty if n == "mnt" or any(n not in other for other in gaps.counts)]
        if lost and not set(empty) >= set(NAMESPACE_SLOTS) - {"pid", "user"}:
            problem = lost[0], "a device and an inode", "is empty"
            explain = partial(_explain, gaps.firsts[empty], problem)
            yield Bulk(number, [Flaw(problem, explain, number)])
        else:
            yield Bulk(number)


def _suspects(devices: Words, inodes: Words) -> Indexes:
    """All the records in which `_contradiction` can find anything. There is a row for each slot."""
    filled, device = inodes != 0, devices.max(axis=0, initial=0)
    suspect = ((devices != device * filled) | filled & (devices == 0)).any(axis=0)
    for slot in range(1, SLOTS):
        suspect |= (inodes[:slot] == inodes[slot]).any(axis=0) & filled[slot]
    for inode, name in INITIAL_NAMESPACES.items():
        holds = inodes == np.uint64(inode)
        holds[np.array(NAMESPACE_SLOTS) == name] = False
        suspect |= holds.any(axis=0)
    return np.flatnonzero(suspect)


@lru_cache(maxsize=4096)
def _contradiction(words: tuple[int, ...]) -> Problem | None:
    slots = zip(NAMESPACE_SLOTS, words[0::2], words[1::2], strict=True)
    filled = {name: (dev, ino) for name, dev, ino in slots if dev or ino}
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


def _shapes(columns: Columns) -> tuple[Indexes, Mask]:
    """The NAMESPACES records, and which of them have a sound shape."""
    which = columns.types[columns.others] == RecordType.NAMESPACES
    rows = columns.others[which]
    numbers = columns.counts_at(columns.starts[rows] + COUNT_AT)
    return rows, (numbers >= SLOTS) & (columns.body_sizes[which] == 16 + 16 * numbers)


def _slot_words(columns: Columns) -> tuple[Indexes, Words]:
    """The sound NAMESPACES records, and for them all the device, then the inode, of each slot."""
    rows, sound = _shapes(columns)
    rows, batch = rows[sound], columns.batch
    slots = byte_rows(batch.data, columns.starts[rows] + SLOTS_AT, 16 * SLOTS)
    return rows, slots.view(STRUCT_PREFIX[batch.order] + "u8").T.astype(np.uint64, order="C")


def _explain(record: Record, problem: Problem) -> Finding:
    name, expected, wrong = problem
    index = NAMESPACE_SLOTS.index(name)
    link = record["link_info"][index]
    is_of_device = expected.startswith("device") or (link["ino"] and not link["dev"])
    return in_record(
        record,
        f"link_info[{index}].{'dev' if is_of_device else 'ino'}",
        f"for thread {record['tid']}: the {name} slot {wrong}",
        expected=expected,
        actual="device {dev}, inode {ino:#x}".format_map(link),
    )
