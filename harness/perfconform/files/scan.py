"""What a file rule is shown, and the helpers with which it reports.

A file is read once. Most rules are applied after its last record; those about records are applied
to each batch as it passes.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial, wraps
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from perfconform.perfdata import Attribute, Feature, FormatError, Record
from perfconform.perfdata.chains import Indexes
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.store import Store
from perfconform.perfdata.walk import Walk
from perfconform.results.rule import Bulk, Check, Finding, Flaw, Level, Policy, Rule, rule
from perfconform.results.verdict import NOT_KEPT

FILE_FORMAT = "perf.data-file-format.txt"
UAPI = "include/uapi/linux/perf_event.h"
MAX_VARIANTS = 1000
"""How many kinds of wrong record one rule tells apart in one batch."""

Memory = TypeVar("Memory")


@dataclass
class Scan:
    """What is known of the file so far."""

    store: Store
    walk: Walk
    counts: Counter[int] = field(default_factory=Counter)
    columns: Columns = field(init=False)
    """The batch of records that is passing."""
    ended: bool = False
    whole: bool = True
    """False once it is known that the end of the recording is lost, or was not read."""
    _memory: dict[type, Any] = field(default_factory=dict)

    def memory(self, kind: type[Memory]) -> Memory:
        """What a rule keeps from one batch to the next."""
        if kind not in self._memory:
            self._memory[kind] = kind()
        return cast(Memory, self._memory[kind])

    @property
    def attributes(self) -> list[Attribute]:
        return self.walk.events.attributes

    @property
    def features(self) -> Mapping[str, Feature]:
        return self.walk.features

    def value_of(self, feature: str) -> Any:
        """The contents of a feature, or None if it is absent, empty or damaged."""
        found = self.features.get(feature)
        return found.value if found and not found.damage else None

    def lacks(self, feature: str) -> bool:
        """Whether the recorder left a feature out, as opposed to its being lost to damage."""
        sections = self.store.sections
        read_all = (
            len(sections.features) == len(self.store.header.feature_bits) if sections else True
        )
        return read_all and feature not in self.features


def sweep(
    examined: int,
    columns: Columns,
    wrong: Indexes,
    explain: Callable[[Record], Finding],
    values: NDArray[Any] | None = None,
) -> Bulk:
    """Many records at once. The `wrong` rows are folded by type, and each first explained.

    Those of one type may have different faults if they differ in size, in `misc`, or in `values`,
    which has a number for each. So each such variant is explained to the known failures.
    """
    if not len(wrong):
        return Bulk(examined)

    def explain_row(row: int) -> Finding:
        return explain(columns.batch[row])

    def flaws(parts: list[NDArray[Any]], firsts: Indexes, counts: Indexes) -> list[Flaw]:
        variants = zip(*(part[firsts].tolist() for part in parts), strict=True)
        each = zip(variants, wrong[firsts].tolist(), counts.tolist(), strict=True)
        return [Flaw(v[0], partial(explain_row, row), count, v) for v, row, count in each]

    parts = [each[wrong] for each in (columns.types, columns.sizes, columns.misc)]
    parts += [] if values is None else [values]
    firsts, counts = _distinct(parts)
    if len(firsts) <= MAX_VARIANTS:
        return Bulk(examined, flaws(parts, firsts, counts))
    by_type = flaws(parts, *_distinct(parts[:1]))
    return Bulk(examined, [*by_type, Flaw(by_type[0].key, partial(Finding, NOT_KEPT), 0, NOT_KEPT)])


def _distinct(parts: list[NDArray[Any]]) -> tuple[Indexes, Indexes]:
    """Where each distinct row of these columns first comes, in order, and how often it does."""
    order = np.lexsort(parts)
    changes = np.any([np.diff(part[order]) != 0 for part in parts], axis=0)
    starts = np.flatnonzero(np.append(True, changes))
    firsts, counts = order[starts], np.diff(starts, append=len(order))
    in_order = np.argsort(firsts)
    return firsts[in_order], counts[in_order]


def batch_rule(
    id: str, level: Level, *, source: str, policy: Policy = Policy.NONE, **rest: Any
) -> Callable[[Callable[[Columns, Scan], Iterable[Check]]], Rule[Scan]]:
    """`rule`, for a function that is given each batch of records."""
    make = rule(id, level, source=source, policy=policy | Policy.EACH_BATCH, **rest)
    return lambda check: make(wraps(check)(lambda scan: check(scan.columns, scan)))


def enforced_by_reader(
    id: str, statement: str, *, source: str, examined: Callable[[Scan], int], **rest: Any
) -> Rule[Scan]:
    """A rule without which the reader cannot go on. Its findings are the reader's errors."""
    return Rule(id, Level.REQUIRED, statement, source, lambda scan: [Bulk(examined(scan))], **rest)


def finding_of(damage: FormatError) -> Finding:
    return Finding(
        damage.message, damage.offset, damage.expected, damage.actual, damage.cause, damage.excerpt
    )


def in_feature(feature: Feature, message: str, expected: object, actual: object) -> Finding:
    return Finding(message, feature.offset, str(expected), str(actual), excerpt=feature.excerpt())


def in_attribute(
    attribute: Attribute, field: str, message: str, expected: object, actual: object
) -> Finding:
    offset, excerpt = attribute.offset_of(field), attribute.excerpt(field)
    return Finding(message, offset, str(expected), str(actual), excerpt=excerpt, field=field)


def in_record(
    record: Record,
    field: str | int,
    problem: str,
    *,
    expected: object,
    actual: object,
    cause: str | None = None,
) -> Finding:
    """A finding at a record, whose excerpt marks a field of it."""
    finding = Finding(
        f"{record} {problem}",
        record.offset,
        str(expected),
        str(actual),
        cause,
        record.excerpt(field),
    )
    return replace(finding, record=record.name, field=field if isinstance(field, str) else None)
