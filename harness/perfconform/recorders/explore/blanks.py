"""Making up a step by letting its own `read` ask for the values.

A step's class says what it takes only by reading it: `fields["cpu"].integer(0, 8191)`. So it is
handed blanks, each of which fills itself with an answer that suits the first question. Whatever the
class then refuses is thrown away.
"""

import pickle
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple, NoReturn

import yaml

from perfconform.common.errors import UsageError
from perfconform.common.yamlfile import Fields, Value
from perfconform.recorders.explore.draft import Entry, Given
from perfconform.recorders.scenarios.script import Script
from perfconform.recorders.scenarios.steps.base import Step

_USUAL, _UNUSUAL = 0.85, 0.25
"""How likely an optional key is."""
_SPAN = 4
"""How far above its least value a number goes."""


class Proposal(NamedTuple):
    entry: Entry
    steps: list[Step]
    script: "Cast"
    """As it is after the steps."""


class Blank(Value):
    answer: Given | list["Blank"] | None

    def __init__(self, key: str, sheet: "_Sheet") -> None:
        super().__init__("", yaml.ScalarNode("", ""), key)
        self.answer, self.sheet = None, sheet

    def fill(self, invent: Callable[[], Given]) -> Given:
        if self.answer is None:
            examples = self.sheet.kind.examples.get(self.key)
            self.answer = self.sheet.random.choice(examples) if examples else invent()
        return self.given

    @property
    def given(self) -> Given:
        if isinstance(self.answer, list):
            return tuple(dict.fromkeys(item.given for item in self.answer))
        return "" if self.answer is None else self.answer

    def fail(self, cause: str) -> NoReturn:
        raise UsageError(cause)

    def text(self) -> str:
        is_role = self.key == self.sheet.kind.verb  # and a new one, or `Cast` would have filled it
        return str(self.fill(lambda: self.sheet.new_role if is_role else self.sheet.new_word()))

    def integer(self, least: int = 0, most: int = 2**31 - 1) -> int:
        self.fill(lambda: self.sheet.random.randint(least, min(most, least + _SPAN)))
        return super().integer(least, most)

    def boolean(self) -> bool:
        return bool(self.fill(lambda: True))  # false is what leaving it out says

    def choice(self, choices: Collection[str], what: str) -> str:
        self.fill(lambda: self.sheet.random.choice(list(choices)))
        return super().choice(choices, what)

    def each(self) -> list[Value]:
        if not isinstance(self.answer, list):
            length = self.sheet.random.choice((1, 1, 1, 2, 3))
            self.answer = [Blank(self.key, self.sheet) for _ in range(length)]
        return list(self.answer)


@dataclass
class _Sheet:
    """What the blanks of one entry share."""

    kind: type[Step]
    random: Random
    words: int
    new_role: str
    favourites: list[str]
    """The roles to give, as far as they go."""

    def new_word(self) -> str:
        self.words += 1
        return f"n{self.words}"


class _Form(Fields):
    def __missing__(self, key: str) -> Value:  # type: ignore[override]
        assert isinstance(self.owner, Blank)
        return self.setdefault(key, Blank(key, self.owner.sheet))


@dataclass
class Cast(Script):
    """A script that answers a blank with a role."""

    words: int = 0
    """How many have been made up, so that none comes twice."""

    def living(self, value: Value, role: str | None = None) -> str:
        if isinstance(value, Blank) and role is None:
            sheet, roles = value.sheet, [r for r, own in self.roles.items() if not own.exited]
            value.fill(lambda: (sheet.favourites or [sheet.random.choice(roles)]).pop())
        return super().living(value, role)


def role_name(number: int) -> str:
    """a to z, and then a2."""
    lap, letter = divmod(number, 26)
    return chr(ord("a") + letter) + (str(lap + 1) if lap else "")


def propose(
    kind: type[Step], phase: str, script: Cast, favourites: Sequence[str], random: Random
) -> Proposal | None:
    """An entry that the loader takes after those of `script`, or None if this try gave none."""
    sheet = _Sheet(kind, random, script.words, role_name(len(script.roles) - 1), list(favourites))
    role = Blank(kind.verb, sheet)
    script = pickle.loads(pickle.dumps(script))  # many times as fast as deepcopy
    offered = [k for k in kind.keys if random.random() < (_USUAL if k in kind.usual else _UNUSUAL)]
    form = _Form(role, {key: Blank(key, sheet) for key in offered})
    try:
        steps = list(kind.read(script, role, form))
    except UsageError:
        return None
    if not steps:
        return None
    script.words = sheet.words
    blanks = ((key, form.get(key)) for key in kind.keys)
    keys = tuple((k, b.given) for k, b in blanks if isinstance(b, Blank) and b.answer is not None)
    return Proposal(Entry(phase, kind.verb, role.text(), keys), steps, script)
