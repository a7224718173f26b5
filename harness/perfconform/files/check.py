"""Applying every file rule to a file, in one pass."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from perfconform.files.rules import RULES
from perfconform.files.scan import Scan, finding_of
from perfconform.files.summary import Summary, summarize
from perfconform.perfdata import DecompressionLimitError, FormatError
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.damage import CUT_SHORT
from perfconform.perfdata.store import File, Store
from perfconform.results.rule import Bulk, Finding, Flaw, Policy, Rule
from perfconform.results.verdict import Tally, Verdict


@dataclass(frozen=True)
class FileReport:
    counts: Mapping[int, int]
    """How many records of each type could be read."""
    verdicts: tuple[Verdict, ...]
    """One for each file rule. `examined` is 0 where the file has nothing of the rule's kind."""
    summary: Summary | None = None
    """What the file is, if it has a header."""
    incomplete: str | None = None
    """Why reading stopped early, through no fault of the file."""

    @property
    def findings(self) -> Iterator[tuple[Rule[Scan], Finding]]:
        return ((v.rule, finding) for v in self.verdicts for finding in v.findings)


def check_file(file: File, *, max_decompressed: int | None = None) -> FileReport:
    """Judge a file, a directory or a stream. Raises `OSError` only if it cannot be read."""
    tallies = {rule: Tally(rule) for rule in RULES}
    on_batch = [rule for rule in RULES if Policy.EACH_BATCH in rule.policy]
    at_end = [rule for rule in RULES if rule not in on_batch or Policy.ALSO_AT_END in rule.policy]

    def on_damage(damage: FormatError) -> None:
        # One cut leaves every section after it outside the file.
        key = damage.cause if damage.cause == CUT_SHORT else damage.message
        flaw = Flaw(key, partial(finding_of, damage))
        tallies[RULES.by_name[damage.rule]].take([Bulk(0, [flaw])])

    def verdicts() -> tuple[Verdict, ...]:
        return tuple(tally.verdict() for tally in tallies.values())

    try:
        store = Store(file, on_damage, single_pass=True)
    except FormatError as damage:
        on_damage(damage)
        return FileReport({}, verdicts())

    scan = Scan(store, store.walk(on_damage, max_decompressed))
    incomplete = None
    with closing(store):
        try:
            for batch in store.batches(scan.walk):
                scan.columns = Columns(batch)
                scan.counts.update(scan.columns.counts)
                for rule in on_batch:
                    tallies[rule].take(rule.check(scan))
        except DecompressionLimitError as error:
            incomplete = str(error)
        scan.ended = True
        for rule in at_end:
            tallies[rule].take(rule.check(scan))
    return FileReport(dict(sorted(scan.counts.items())), verdicts(), summarize(scan), incomplete)
