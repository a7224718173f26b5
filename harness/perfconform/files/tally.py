"""Counting what a rule examined, and folding its findings, in bounded memory."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from perfconform.files.scan import Check, Flaw, Sweep
from perfconform.perfdata.damage import CUT_SHORT
from perfconform.results.rule import MAX_FINDINGS, Finding, Rule, Verdict


class Tally:
    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._examined = 0
        self._findings: dict[Hashable, Finding] = {}
        self._occurrences = Counter[Hashable]()

    def take(self, checks: Iterable[Check]) -> None:
        for check in checks:
            if isinstance(check, Sweep):
                self._sweep(check)
                continue
            self._examined += 1
            if isinstance(check, Flaw):
                self._add(check.key, check.explain)
            elif check is not None:
                self.report(check)

    def report(self, finding: Finding) -> None:
        # One cut leaves every section after it outside the file.
        key = finding.cause if finding.cause == CUT_SHORT else finding.message
        self._add(key, lambda: finding, 1 + finding.repeats)

    def verdict(self) -> Verdict:
        findings = tuple(
            replace(finding, repeats=self._occurrences[key] - 1)
            for key, finding in self._findings.items()
        )
        return Verdict(self._rule, max(self._examined, self._occurrences.total()), findings)

    def _sweep(self, sweep: Sweep) -> None:
        examined, columns, wrong, explain = sweep
        self._examined += examined
        if columns is None or wrong is None or explain is None or not len(wrong):
            return
        types, firsts, counts = np.unique(
            columns.types[wrong], return_index=True, return_counts=True
        )
        for first, type, count in sorted(zip(firsts, types.tolist(), counts.tolist(), strict=True)):
            self._add(type, partial(explain, columns.batch[wrong[first]]), count)

    def _add(self, key: Hashable, explain: Callable[[], Finding], times: int = 1) -> None:
        if key not in self._findings:
            if len(self._findings) < MAX_FINDINGS:
                self._findings[key] = explain()
            else:
                key = next(reversed(self._findings))
        self._occurrences[key] += times
