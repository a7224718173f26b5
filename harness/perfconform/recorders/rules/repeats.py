"""Records that a recorder read from a ring buffer twice."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from perfconform.perfdata import Record, RecordType
from perfconform.recorders.rules.base import MAN_PAGE
from perfconform.recorders.rules.run import TRACKING, Run
from perfconform.results.rule import Check, Level, Policy, rule

_FEW_ROUNDS = 4


class Repeat(NamedTuple):
    again: Record
    round: int
    first: Record
    first_round: int


@lru_cache(maxsize=2)
def repeats(run: Run) -> list[Repeat]:
    """The samples that have the bytes of one in an earlier round. Other rules leave them out."""
    return _repeats(run, RecordType.SAMPLE)


def raced(run: Run) -> set[int]:
    """The `id` of each record about a task that comes again in the way of a race."""
    found = _repeats(run, *TRACKING)
    return {id(each.again) for each in found} if _look_like_a_race(found, len(run.live)) else set()


def _repeats(run: Run, *types: int) -> list[Repeat]:
    """Without times, or on a coarse clock, true records can be alike."""
    if run.evidence.sampling.coarse_clocks:
        return []
    seen: dict[bytes, tuple[Record, int]] = {}
    found, round = [], 0
    for record in run.of_type(*types, RecordType.FINISHED_ROUND):
        if record.type == RecordType.FINISHED_ROUND:
            round += 1
        elif record.time:
            first, first_round = seen.setdefault(bytes(record.raw), (record, round))
            if first_round < round:
                found.append(Repeat(record, round, first, first_round))
    return found


def _look_like_a_race(found: list[Repeat], total: int) -> bool:
    """A race repeats the end of the round before, and seldom."""
    return (
        len({each.round for each in found}) <= _FEW_ROUNDS
        and len({id(each.first) for each in found}) == len(found) <= total // 3
        and all(each.round == each.first_round + 1 for each in found)
    )


@rule(
    "samples.read-once",
    Level.REQUIRED,
    source=f"{MAN_PAGE}, data_head and data_tail",
    policy=Policy.BY_CHANCE,
)
def samples_read_once(run: Run) -> Iterator[Check]:
    """No sample comes again, byte for byte, after a FINISHED_ROUND. A reader would count it
    twice."""
    found, timed = repeats(run), sum(bool(each.time) for each in run.of_type(RecordType.SAMPLE))
    how = "as after a race" if _look_like_a_race(found, timed) else f"one of {len(found)} repeats"
    for again, _, first, _ in found:
        who = run.who(again.fields.get("tid", 0))
        message = f"{who}: the {again} repeats the {first}, of an earlier round, {how}"
        yield who.finding(message, "SAMPLE", offset=again.offset)
    if timed and not run.evidence.sampling.coarse_clocks:
        yield None
