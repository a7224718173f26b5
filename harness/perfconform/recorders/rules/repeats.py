"""Samples that a recorder read from a ring buffer twice."""

from collections.abc import Iterator
from functools import lru_cache

from perfconform.perfdata import Record, RecordType
from perfconform.recorders.rules.base import MAN_PAGE
from perfconform.recorders.rules.run import Run
from perfconform.results.rule import Check, Level, Policy, rule


@lru_cache(maxsize=2)
def repeats(run: Run) -> list[tuple[Record, Record]]:
    """Each sample that has the bytes of one in an earlier round, and that one. The other rules
    leave them out. On a coarse clock true samples can be alike, and then there are none."""
    earlier: dict[bytes, Record] = {}
    this_round: dict[bytes, Record] = {}
    found = []
    for record in run.of_type(RecordType.SAMPLE, RecordType.FINISHED_ROUND):
        if record.type == RecordType.FINISHED_ROUND:
            earlier |= this_round
            this_round = {}
        elif not record.time or (raw := bytes(record.raw)) in this_round:
            return []
        elif raw in earlier:
            found.append((record, earlier[raw]))
        else:
            this_round[raw] = record
    return found


@rule(
    "samples.read-once",
    Level.REQUIRED,
    source=f"{MAN_PAGE}, data_head and data_tail",
    policy=Policy.BY_CHANCE,
)
def samples_read_once(run: Run) -> Iterator[Check]:
    """No sample comes again, byte for byte, after a FINISHED_ROUND. A reader would count it
    twice."""
    for again, first in repeats(run):
        who = run.who(again.fields.get("tid", 0))
        message = f"{who}: the {again} repeats the {first}, of an earlier round"
        yield who.finding(message, "SAMPLE", offset=again.offset)
    if run.sampled_threads:
        yield None
