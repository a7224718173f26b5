"""Applying every file rule to a file, in one pass."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass

from perfconform.files.rules import RULES
from perfconform.files.scan import Scan, finding_of
from perfconform.files.summary import Summary, summarize
from perfconform.files.tally import Tally
from perfconform.perfdata import DecompressionLimitError, FormatError
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.store import File, Store
from perfconform.results.rule import Finding, Rule, Verdict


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
    def findings(self) -> Iterator[tuple[Rule, Finding]]:
        return ((v.rule, finding) for v in self.verdicts for finding in v.findings)


def check_file(file: File, *, max_decompressed: int | None = None) -> FileReport:
    """Judge a file, a directory or a stream. Raises `OSError` only if it cannot be read."""
    tallies = {rule.id: Tally(rule) for rule in RULES}

    def on_damage(damage: FormatError) -> None:
        tallies[damage.rule].report(finding_of(damage))

    def verdicts() -> tuple[Verdict, ...]:
        return tuple(tally.verdict() for tally in tallies.values())

    try:
        store = Store(file, on_damage, single_pass=True)
    except FormatError as damage:
        on_damage(damage)
        return FileReport({}, verdicts())

    watchers = RULES.watchers()
    scan = Scan(store, store.walk(on_damage, max_decompressed))
    incomplete = None
    with closing(store):
        try:
            for batch in store.batches(scan.walk):
                columns = Columns(batch)
                scan.counts.update(columns.counts)
                for id, watcher in watchers.items():
                    tallies[id].take(watcher.batch(columns, scan))
        except DecompressionLimitError as error:
            incomplete = str(error)
        for id, watcher in watchers.items():
            tallies[id].take(watcher.end(scan))
    return FileReport(dict(sorted(scan.counts.items())), verdicts(), summarize(scan), incomplete)
