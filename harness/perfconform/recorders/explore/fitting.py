"""Leaving out of a generated scenario what a recorder or a target lacks."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from perfconform.evidence.conditions import STAGE
from perfconform.recorders.explore.draft import BEFORE, DURING, PAUSED, Draft
from perfconform.recorders.explore.flags import SYSTEM_WIDE, chooses_tasks
from perfconform.recorders.explore.shrinking import fewer_flags, fewer_verbs
from perfconform.recorders.scenarios.model import Scenario


def fitted(draft: Draft, lacks: Callable[[Scenario], Collection[str]]) -> Draft:
    """As near to it as can be run. It is left as it is where no change helps."""

    def missing(draft: Draft) -> set[str] | None:
        scenario = draft.scenario()
        return set(lacks(scenario)) if scenario else None

    while lacking := missing(draft):
        better = (c for c in _changes(draft) if (own := missing(c)) is not None and own < lacking)
        if (candidate := next(better, None)) is None:
            break
        draft = candidate
    return draft


def _changes(draft: Draft) -> Iterator[Draft]:
    yield from fewer_flags(draft)
    others = tuple(flag for flag in draft.flags if not chooses_tasks(flag))
    first = next((entry.role for entry in draft.entries if entry.phase == BEFORE), STAGE)
    for tasks in SYSTEM_WIDE, f"-p {first}", f"-p {STAGE}":
        yield replace(draft, flags=(tasks, *others))
    yield replace(draft, flags=others, workload=True)
    unpaused = draft.with_entries(
        replace(entry, phase=DURING) if entry.phase == PAUSED else entry for entry in draft.entries
    )
    yield unpaused
    for pair in zip(fewer_verbs(draft), fewer_verbs(unpaused), strict=True):
        yield from pair
