"""Which symptoms are only the effects of others.

Within each case, a symptom looks for one that tells more, and that would explain it. It follows
that one if it finds one in enough of its cases. Since it follows only one, an effect that two
faults share never joins them.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import IntEnum

from perfconform.common.grouping import by
from perfconform.results.faults.symptoms import CaseKey, Sighting, Symptom, case_key
from perfconform.results.rule import Level

_SHORTEST_TELLING_VALUE = 3
"""Unrelated fields agree by chance in a shorter value, such as 0."""
_SHORTEST_ID = 16
_EXIT_IN_MID_FILE = "recorder.status", "header.finished"


class _Link(IntEnum):
    NONE = 0
    POSSIBLE = 1
    """It counts only if the effect never shows without it."""
    LIKELY = 2
    """It counts if it holds in at least half of the effect's cases."""
    CLOSE = 3
    """The same, and it is preferred."""


def by_first_cause(sightings: Iterable[Sighting]) -> list[list[Sighting]]:
    """Those of one implementation. Each group starts with the symptom that explains the rest."""
    symptoms = by(lambda each: each.symptom, sightings)
    in_order = sorted(symptoms.values(), key=_precedence)
    groups: dict[Symptom, list[Sighting]] = {}
    earlier: dict[CaseKey, list[tuple[Symptom, list[Sighting]]]] = {}
    """What each case has shown so far, each with its first cause."""
    for own in in_order:
        cases = by(lambda each: case_key(each.result), own)
        direct = by(lambda each: case_key(each.result), _direct(own))
        links = {c: _best(earlier.get(c, []), direct.get(c, [])) for c in cases}
        usual = _usual_cause([(*links[case], here[0]) for case, here in direct.items()])
        for case, here in cases.items():
            link, cause = links[case]
            first = own[0].symptom if usual is None else cause if link else usual
            groups.setdefault(first, []).extend(here)
            earlier.setdefault(case, []).append((first, _direct(here)))
    return _without_special_cases(groups)


def _without_special_cases(groups: dict[Symptom, list[Sighting]]) -> list[list[Sighting]]:
    """A rule may recognize a cause in some findings. If the same is wrong where it does not, they
    are a part of that wider fault."""
    owners = {each.symptom: first for first, group in groups.items() for each in group}
    for first, (example, *_) in list(groups.items()):
        if example.finding.record and not (example.habit or example.field):
            wider = owners.get((example.result.rule, example.finding.record), first)
            if wider != first and wider in groups:
                groups[wider] += groups.pop(first)
    return list(groups.values())


def _direct(own: list[Sighting]) -> list[Sighting]:
    """Derived findings say nothing of their own, where there are others."""
    return [each for each in own if not each.is_derived] or own


def _precedence(own: Sequence[Sighting]) -> tuple[object, ...]:
    cases = {case_key(each.result) for each in own}
    return min(each.rank for each in own), -len(cases), own[0].symptom


def _best(
    earlier: Iterable[tuple[Symptom, Sequence[Sighting]]], effects: Sequence[Sighting]
) -> tuple[_Link, Symptom]:
    links = (
        (max(_link(cause, effect) for cause in causes for effect in effects), first)
        for first, causes in (earlier if effects else ())
    )
    return max(links, key=lambda each: each[0], default=(_Link.NONE, ()))


def _usual_cause(cases: Sequence[tuple[_Link, Symptom, Sighting]]) -> Symptom | None:
    """Of one effect, given what explains it best in each of its cases."""
    causes = Counter(cause for link, cause, _ in cases if link)
    likely = sum(link >= _Link.LIKELY for link, _, _ in cases)
    # Where all that was due is missing, there was nothing else for a wider fault to show in.
    is_never_alone = all(
        link or effect.is_derived or (effect.is_absence and effect.is_total)
        for link, _, effect in cases
    )
    if causes and (is_never_alone or 2 * likely >= len(cases)):
        return causes.most_common(1)[0][0]
    return None


def _link(cause: Sighting, effect: Sighting) -> _Link:
    if cause.is_conduct or effect.is_conduct:
        return _link_from_conduct(cause, effect)
    if cause.moves_end_of_data and effect.is_damage and not effect.damaged:
        return _Link.POSSIBLE
    if cause.is_damage and not effect.is_damage and (effect.is_derived or not effect.field):
        return _link_from_damage(cause, effect)
    if cause.synthesizes_nothing:
        return _Link.LIKELY if effect.lacks_synthesized or effect.is_derived else _Link.NONE
    if effect.is_derived:
        return _link_to_derived(cause, effect)
    if _share_a_wrong_value(cause, effect) or _is_held_to(cause, effect):
        return _Link.CLOSE
    if effect.field:
        return _link_to_field(cause, effect)
    if effect.finding.record:
        return _link_to_record(cause, effect)
    if _is_one_rule(cause, effect) and cause.lacks_feature and effect.lacks_feature:
        return _Link.POSSIBLE
    return _Link.LIKELY if _is_named_in(cause, effect) else _Link.NONE


def _link_from_conduct(cause: Sighting, effect: Sighting) -> _Link:
    """A recorder that breaks off leaves its file unfinished. No file explains how it ends."""
    if cause.result.rule == "recorder.finishes":
        is_linked = effect.is_damage and effect.damaged in ("", "features")
    else:
        is_linked = (cause.result.rule, effect.result.rule) == _EXIT_IN_MID_FILE
    return _Link.LIKELY if cause.is_conduct and is_linked else _Link.NONE


def _link_from_damage(cause: Sighting, effect: Sighting) -> _Link:
    if effect.is_derived:
        return _Link.LIKELY
    record = (effect.finding.record or "").removesuffix("2")
    if record and cause.damaged.removesuffix("2") not in ("", record):
        return _Link.NONE
    if effect.is_absence:
        return _Link.LIKELY
    return _Link.POSSIBLE if _loses_data(effect) else _Link.NONE


def _link_to_derived(cause: Sighting, effect: Sighting) -> _Link:
    if _may_be_one_record(cause, effect):
        return _Link.CLOSE if cause.is_absence == effect.is_absence else _Link.LIKELY
    is_same_actor = bool(cause.finding.role) and cause.finding.role == effect.finding.role
    if is_same_actor:
        return _Link.NONE if cause.field or effect.field else _Link.LIKELY
    is_about_no_actor = not (cause.finding.role or effect.finding.role)
    return _Link.LIKELY if is_about_no_actor and _is_one_rule(cause, effect) else _Link.NONE


def _link_to_field(cause: Sighting, effect: Sighting) -> _Link:
    """Two wrong fields are two faults, unless one has the record held to another's truth."""
    if cause.field == effect.field:
        is_alike = _is_one_rule(cause, effect) or _may_be_one_record(cause, effect)
        return _Link.LIKELY if is_alike else _Link.NONE
    if not cause.field and _loses_data(cause) and _is_one_record(cause, effect):
        return _Link.POSSIBLE  # the whole record is wrong
    is_mistaken = cause.misidentifies or (effect.misidentifies and not cause.field)
    return _Link.POSSIBLE if is_mistaken and _may_be_one_record(cause, effect) else _Link.NONE


def _link_to_record(cause: Sighting, effect: Sighting) -> _Link:
    """The effect is a record that is missing, or wrong as a whole."""
    one, other = cause.finding, effect.finding
    if cause.field:
        is_mistaken = cause.misidentifies or cause.field in ("pid", "sample_id.tid")
        is_linked = is_mistaken and _may_be_one_record(cause, effect) and _loses_data(effect)
        if is_linked:
            return _Link.LIKELY
        return _Link.POSSIBLE if _may_pass_for_another(cause, effect) else _Link.NONE
    if _may_be_one_record(cause, effect):
        is_one_place = one.offset is not None and one.offset == other.offset
        both_lose = _loses_data(cause) and _loses_data(effect)
        if is_one_place or both_lose or _is_one_rule(cause, effect):
            return _Link.LIKELY
    elif one.record and _may_be_one_task(cause, effect):
        if cause.is_absence and effect.is_absence and f" {other.record} " in one.message:
            return _Link.LIKELY
        return _Link.POSSIBLE if _is_one_rule(cause, effect) else _Link.NONE
    return _Link.NONE


def _may_pass_for_another(cause: Sighting, effect: Sighting) -> bool:
    """Whether the same mistake in the effect's record would make it another thread's, or data."""
    one, other = cause.finding, effect.finding
    if cause.field in ("pid", "tid"):
        return other.message.startswith((f"thread {one.actual} ", f"thread {one.expected} "))
    return _mistakes_code(cause) and effect.is_absence and one.record == other.record


def _mistakes_code(sighting: Sighting) -> bool:
    """Whether it has code for data, or data for code."""
    actual, expected = sighting.finding.actual or "", sighting.finding.expected or ""
    return sighting.field == "prot" and ("EXEC" in actual) != ("EXEC" in expected)


def _loses_data(sighting: Sighting) -> bool:
    return sighting.is_absence or sighting.result.level is Level.REQUIRED


def _is_one_rule(one: Sighting, other: Sighting) -> bool:
    return one.result.rule == other.result.rule


def _may_be_one_task(one: Sighting, other: Sighting) -> bool:
    roles = one.finding.role, other.finding.role
    return None in roles or roles[0] == roles[1]


def _may_be_one_record(one: Sighting, other: Sighting) -> bool:
    type = one.finding.record
    return bool(type) and type == other.finding.record and _may_be_one_task(one, other)


def _is_one_record(one: Sighting, other: Sighting) -> bool:
    return bool(one.place) and one.place == other.place


def _is_held_to(cause: Sighting, effect: Sighting) -> bool:
    """What the effect expects follows from the cause's wrong field."""
    one, other = cause.finding, effect.finding
    if not cause.field or one.record != other.record:
        return False
    if cause.field == "prot" and effect.field in ("", "header.misc"):
        is_of_data = re.search(r"\bMMAP_DATA\b| is of data\b", other.message)
        return bool(is_of_data) and _mistakes_code(cause) and _is_one_record(cause, effect)
    return effect.premise == cause.field


def _share_a_wrong_value(cause: Sighting, effect: Sighting) -> bool:
    """The effect repeats the cause's mistake, or is held to the cause's wrong value."""
    one, other = cause.finding, effect.finding
    if not (cause.field and one.actual):
        return False
    repeats = (one.actual, one.expected) == (other.actual, other.expected)
    if len(one.actual) < _SHORTEST_TELLING_VALUE:
        is_mirrored = (one.actual, one.expected) == (other.expected, other.actual)
        is_repeated = repeats and cause.field == effect.field and one.role == other.role
        return is_repeated or (is_mirrored and _is_one_record(cause, effect))
    if one.actual == other.expected:
        return one.record == other.record or one.expected == other.actual
    return repeats and (one.record == other.record or cause.field == effect.field)


def _is_named_in(cause: Sighting, effect: Sighting) -> bool:
    """Whether a finding about no record names the cause's field of an attribute, or its value."""
    one, words = cause.finding, re.findall(r"\w+", effect.finding.message)
    if one.record:
        return False
    return cause.field in words or (
        len(one.expected or "") >= _SHORTEST_ID and one.expected in words
    )
