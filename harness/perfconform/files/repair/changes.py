"""The list of all that a repair dropped or rebuilt."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from perfconform.common.text import count

Action = Literal["dropped", "rebuilt"]

MOST_LISTED = 200
"""A file of noise has a new reason every few bytes. Those after this many are counted together."""


class Change(NamedTuple):
    action: Action
    what: str
    reason: str


class Changes:
    """Like things that changed for one reason make one entry."""

    def __init__(self) -> None:
        self._single: dict[Change, None] = {}
        self._counted = Counter[Change]()

    def note(self, action: Action, what: str, reason: str) -> None:
        if len(self._single) < MOST_LISTED:
            self._single[Change(action, what, reason)] = None
        else:
            self.count(action, 1, "more part", "as above")

    def count(self, action: Action, number: int, noun: str, reason: str) -> None:
        change = Change(action, noun, reason)
        if change not in self._counted and len(self._counted) >= MOST_LISTED:
            change = Change(action, "more part", "as above")
        if number:
            self._counted[change] += number

    def __iter__(self) -> Iterator[Change]:
        yield from self._single
        for change, number in self._counted.items():
            yield change._replace(what=count(number, change.what))
