"""Cutting a scenario down, for as long as something stays true of it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import combinations, count

from perfconform.evidence.conditions import STAGE, WORKLOAD
from perfconform.recorders.explore.blanks import role_name
from perfconform.recorders.explore.draft import (
    BEFORE,
    DURING,
    MID_SCAN,
    PAUSED,
    Draft,
    Entry,
    Given,
)
from perfconform.recorders.explore.flags import SYSTEM_WIDE, chooses_tasks

_PLAIN_NAMES = ("one", "two", "three", "four", "five", "six", "seven", "eight")
_PAIRS_UP_TO = 6
"""In a scenario of so few steps, any two are also left out together."""


def shrink(draft: Draft, still_shows: Callable[[Draft], bool], suspect: str | None) -> None:
    """Offer ever smaller drafts, each of them valid, until no single change to the last that was
    accepted is. `suspect` is the role that the fault seems to be about."""
    tried = {draft}

    def improve(changes: Callable[[Draft], Iterable[Draft]]) -> bool:
        nonlocal draft
        start, position = draft, 0
        # After a success it goes on from the same place, where the next change now stands.
        while position < len(smaller := list(changes(draft))):
            candidate = smaller[position]
            is_new = candidate not in tried
            tried.add(candidate)
            if is_new and candidate.scenario() and still_shows(candidate):
                draft = candidate
            else:
                position += 1
        return draft != start

    improve(lambda draft: _leaps(draft, suspect))
    passes = fewer_flags, _fewer_steps, _fewer_roles, _plainer_phases, _plainer_keys, _fewer_pairs
    while sum(map(improve, passes)):
        pass
    improve(_renamed)


def _leaps(draft: Draft, suspect: str | None) -> Iterator[Draft]:
    """Most steps have nothing to do with the fault, and so a few bold tries save many others."""
    for phase in DURING, PAUSED, MID_SCAN:
        yield without(draft, [entry for entry in draft.entries if entry.phase == phase])
    if suspect:
        kin = {suspect}
        for entry in reversed(draft.entries):
            kin |= _roles_in(entry, draft) if entry.role in kin else set()
        yield without(draft, [entry for entry in draft.entries if entry.role not in kin])


def fewer_flags(draft: Draft) -> Iterator[Draft]:
    """`-a` counts as the plainest way to say which tasks are recorded."""
    others = tuple(flag for flag in draft.flags if not chooses_tasks(flag))
    for flag in others:
        yield replace(draft, flags=tuple(other for other in draft.flags if other != flag))
    yield replace(draft, flags=(SYSTEM_WIDE, *others))
    for tasks in filter(chooses_tasks, draft.flags):
        yield from (replace(draft, flags=(tasks[:3] + r, *others)) for r in tasks[3:].split(","))
        yield replace(draft, workload=False)
    yield replace(draft, stop="")


def _fewer_steps(draft: Draft) -> Iterator[Draft]:
    entries = draft.entries[::-1]
    for size in (size for size in (8, 3) if 2 * size <= len(entries)):
        yield from (without(draft, entries[n : n + size]) for n in range(0, len(entries), size))
    yield from (without(draft, [entry]) for entry in entries)


def fewer_verbs(draft: Draft) -> Iterator[Draft]:
    for verb in dict.fromkeys(entry.verb for entry in draft.entries):
        yield without(draft, [entry for entry in draft.entries if entry.verb == verb])


def _fewer_pairs(draft: Draft) -> Iterator[Draft]:
    if len(draft.entries) <= _PAIRS_UP_TO:
        yield from (without(draft, pair) for pair in combinations(draft.entries, 2))


def without(draft: Draft, unwanted: Iterable[Entry]) -> Draft:
    """Less some of its own entries, and all that is about a role which they made."""
    ids, births = set(map(id, unwanted)), _births(draft)
    gone: set[str] = set()
    kept = []
    for entry in draft.entries:
        if id(entry) not in ids and not _roles_in(entry, draft) & gone:
            kept.append(entry)
        elif births.get(entry.role) is entry:
            gone.add(entry.role)
    return replace(draft, hold=STAGE if draft.hold in gone else draft.hold).with_entries(kept)


def _fewer_roles(draft: Draft) -> Iterator[Draft]:
    """An older role takes the steps of a younger one."""
    births = _births(draft)
    for role, birth in reversed(births.items()):
        rest = draft.with_entries(entry for entry in draft.entries if entry is not birth)
        for older in dict.fromkeys((*sorted(_roles_in(birth, draft) - {role}), STAGE)):
            yield _recast(rest, {role: older})
    if draft.workload:
        yield _recast(draft, {WORKLOAD: STAGE})
    for entry in draft.entries:  # or a name that a birth gives becomes a step of its own
        if entry.verb == "thread":
            keys = tuple(("parent" if key == "in" else key, value) for key, value in entry.keys)
            yield _changed(draft, entry, verb="process", keys=keys)
        if births.get(entry.role) is entry and (name := dict(entry.keys).get("name")) is not None:
            renamed = _changed(draft, entry, verb="rename", keys=(("to", name),))
            yield _recast(renamed, {entry.role: STAGE})


def _plainer_phases(draft: Draft) -> Iterator[Draft]:
    for phase, plainer in (PAUSED, DURING), (MID_SCAN, DURING), (MID_SCAN, BEFORE):
        moved = (replace(e, phase=plainer) if e.phase == phase else e for e in draft.entries)
        yield draft.with_entries(moved)
    if later := [entry for entry in draft.entries if entry.phase != BEFORE]:
        yield _changed(draft, later[0], phase=BEFORE)
    yield replace(draft, hold=draft.hold and STAGE)


def _plainer_keys(draft: Draft) -> Iterator[Draft]:
    for entry in draft.entries:
        if len(entry.keys) > 1:
            yield _changed(draft, entry, keys=())
        for number, (key, value) in enumerate(entry.keys):
            head, tail = entry.keys[:number], entry.keys[number + 1 :]
            yield _changed(draft, entry, keys=head + tail)
            for plainer in _plainer(value, draft):
                yield _changed(draft, entry, keys=(*head, (key, plainer), *tail))


def _plainer(value: Given, draft: Draft) -> Iterator[Given]:
    if isinstance(value, tuple):
        yield from ((item,) for item in value if len(value) > 1)
    elif isinstance(value, int):
        yield from (less for less in (1, 2) if less < value)
    elif value in _roles(draft):
        yield STAGE
    elif value not in _PLAIN_NAMES:
        taken = {given for entry in draft.entries for _, given in entry.keys}
        yield from [name for name in _PLAIN_NAMES if name not in taken][:1]


def _renamed(draft: Draft) -> Iterator[Draft]:
    """The roles that are left are called a, b and so on."""
    yield _recast(draft, dict(zip(_births(draft), map(role_name, count()), strict=False)))


def _changed(draft: Draft, entry: Entry, **changes: object) -> Draft:
    new = replace(entry, **changes)  # type: ignore[arg-type]
    return draft.with_entries(new if each is entry else each for each in draft.entries)


def _recast(draft: Draft, roles: dict[str, str]) -> Draft:
    def entry_of(entry: Entry) -> Entry:
        keys = tuple((k, roles.get(v, v) if isinstance(v, str) else v) for k, v in entry.keys)
        return replace(entry, role=roles.get(entry.role, entry.role), keys=keys)

    def flag_of(flag: str) -> str:
        if not flag.startswith(("-p ", "-t ")):
            return flag
        return flag[:3] + ",".join(dict.fromkeys(roles.get(r, r) for r in flag[3:].split(",")))

    flags, hold = tuple(map(flag_of, draft.flags)), roles.get(draft.hold, draft.hold)
    return replace(draft, flags=flags, hold=hold).with_entries(map(entry_of, draft.entries))


def _births(draft: Draft) -> dict[str, Entry]:
    """The first entry of each role that a step makes."""
    births: dict[str, Entry] = {}
    for entry in draft.entries:
        if entry.role not in (STAGE, WORKLOAD) and entry.verb != "control":
            births.setdefault(entry.role, entry)
    return births


def _roles(draft: Draft) -> set[str]:
    return {STAGE, WORKLOAD, *_births(draft)}


def _roles_in(entry: Entry, draft: Draft) -> set[str]:
    return _roles(draft).intersection((entry.role, *(value for _, value in entry.keys)))
