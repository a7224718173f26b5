"""Applying every file rule to a file, in one pass."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from perfconform.files.accidents import Accidents
from perfconform.files.rules import RULES
from perfconform.files.scan import Scan, finding_of
from perfconform.files.summary import Summary, summarize
from perfconform.perfdata import DecompressionLimitError, FormatError
from perfconform.perfdata.columns import Columns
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


def check_file(
    file: File,
    *,
    max_decompressed: int | None = None,
    watch: Callable[[Scan], object] = lambda _: None,
) -> FileReport:
    """Judge a file, a directory or a stream. Raises `OSError` only if it cannot be read.

    `watch` is shown what the rules are: each batch, and then the end.
    """
    tallies = {rule: Tally(rule) for rule in RULES}
    on_batch = [rule for rule in RULES if Policy.EACH_BATCH in rule.policy]
    at_end = [rule for rule in RULES if rule not in on_batch or Policy.ALSO_AT_END in rule.policy]

    def report(damage: FormatError) -> None:
        key = damage.cause if damage.rule == "file.stray-text" else damage.message
        flaw = Flaw(key, partial(finding_of, damage))
        tallies[RULES.by_name[damage.rule]].take([Bulk(0, [flaw])])

    def verdicts() -> tuple[Verdict, ...]:
        return tuple(tally.verdict() for tally in tallies.values())

    accidents = Accidents(report)
    try:
        store = Store(file, accidents.note, single_pass=True, max_decompressed=max_decompressed)
    except FormatError as damage:
        if not accidents.end_is_lost:
            report(damage)
        return FileReport({}, verdicts())
    except DecompressionLimitError as error:
        return FileReport({}, verdicts(), incomplete=str(error))

    if store.sections and store.sections.attributes_over_records:
        accidents.overwritten_until = store.header.attrs.end
    scan = Scan(store, store.walk(accidents.note, max_decompressed))
    incomplete = None
    with closing(store):
        try:
            for batch in store.batches(scan.walk):
                scan.columns = Columns(batch)
                scan.counts.update(scan.columns.counts)
                for rule in on_batch:
                    tallies[rule].take(rule.check(scan))
                watch(scan)
        except DecompressionLimitError as error:
            incomplete = str(error)
        accidents.finish()
        scan.ended, scan.whole = True, not (accidents.end_is_lost or incomplete)
        for rule in at_end:
            tallies[rule].take(rule.check(scan))
        watch(scan)
    return FileReport(dict(sorted(scan.counts.items())), verdicts(), summarize(scan), incomplete)
