"""Which records of a batch break a required rule. The rules of `check` decide."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from perfconform.files.rules import RULES
from perfconform.files.scan import Scan
from perfconform.perfdata.chains import Indexes
from perfconform.perfdata.columns import Columns
from perfconform.results.rule import Bulk, Finding, Flaw, Level, Policy, Rule

ORDER = "order.rounds"
OLD_MMAP2 = "mmap.prot"

RECORD_RULES = sorted(
    (
        rule
        for rule in RULES
        if rule.level == Level.REQUIRED and rule.id != ORDER
        if rule.policy & (Policy.EACH_BATCH | Policy.ALSO_AT_END) == Policy.EACH_BATCH
    ),
    key=lambda rule: rule.id == OLD_MMAP2,
)
"""Those that judge each record by itself. The one that can be mended comes last."""


def breaking(rule: Rule[Scan], scan: Scan, columns: Columns) -> Indexes:
    """The rows that break a rule."""
    none = columns.starts[:0]
    if not _flaws(rule, scan, columns):
        return none
    # A rule says only how many are wrong. Records that are alike mostly fare alike, so put those
    # side by side, and halve until a part is all right or all wrong.
    rows = np.lexsort((columns.sizes, columns.owners, columns.types))
    return np.sort(np.concatenate([none, *_narrowed(rule, scan, columns, rows)]))


def _narrowed(rule: Rule[Scan], scan: Scan, columns: Columns, rows: Indexes) -> Iterator[Indexes]:
    part = Columns(replace(columns.batch, starts=columns.starts[rows]))
    wrong = _flaws(rule, scan, part)
    if wrong >= len(rows):
        yield rows
    elif wrong:
        for half in np.array_split(rows, 2):
            yield from _narrowed(rule, scan, columns, half)


def _flaws(rule: Rule[Scan], scan: Scan, columns: Columns) -> int:
    scan.columns = columns
    total = 0
    for check in rule.check(scan):
        if isinstance(check, Bulk):
            total += sum(flaw.times for flaw in check.flaws)
        elif isinstance(check, Flaw | Finding):
            total += check.times if isinstance(check, Flaw) else 1
    return total
