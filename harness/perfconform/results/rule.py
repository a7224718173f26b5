"""What a rule is, and what its function yields. Each suite keeps its own rules, in `rules`."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from enum import Flag, StrEnum, auto
from typing import Generic, NamedTuple, TypeVar

Subject = TypeVar("Subject")
"""What a rule judges: a file, a recorder's run, a reader's answer or a converter's trace."""


class Level(StrEnum):
    REQUIRED = "required"
    """A reader gets wrong data, or none."""
    RECOMMENDED = "recommended"
    """Harmless to a careful reader: a duplicate, dirty padding, a dialect."""
    SAME_AS_PERF = "same-as-perf"
    """The format allows both, and perf does it the other way."""

    def is_milder_than(self, other: "Level") -> bool:
        return list(Level).index(self) > list(Level).index(other)


class Policy(Flag):
    """What a judge must know about a rule to apply it."""

    NONE = 0
    EACH_BATCH = auto()
    """A file rule that is applied to each batch of records, instead of once after the last."""
    ALSO_AT_END = auto()
    """With EACH_BATCH: it is applied once more after the last."""
    NEEDS_NO_RECORDING = auto()
    """It is about the recorder as a command, so it applies whatever became of the records."""
    UPSET_BY_LOSS = auto()
    """Any record that the kernel lost can break it, so a loss leaves its failure undecided. A rule
    that can tell how many records it misses says so in `Finding.missing` instead."""
    NEEDS_SYNTHESIS = auto()
    """It examines what the recorder synthesized, which under lazy synthesis may be nothing."""
    NEEDS_PS = auto()
    """In a scenario that names it, the agent runs ps."""
    NEEDS_SURVEY = auto()
    """In a scenario that names it, the agent reads the hardware and the recorder's commands."""
    UPSET_BY_BYSTANDERS = auto()
    """Any recorder breaks it for a task that changes while /proc is being read."""
    BY_CHANCE = auto()
    """A stray sample can be all that it examines. So that two runs have the same results, its
    pass is left out unless the scenario names it."""
    BY_CHANCE_WHEN_IDLE = auto()
    """The same for an outside task's record, where no step is sure to have a record of its own."""


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong. Every text in it is already safe to print."""

    message: str
    """For people. Whatever a program needs to know is in the other fields."""
    offset: int | None = None
    expected: str | None = None
    actual: str | None = None
    cause: str | None = None
    excerpt: tuple[str, ...] = ()
    """A few lines of annotated bytes."""
    repeats: int = 0
    """How many more findings were folded into this one."""
    role: str | None = None
    """The actor that it is about."""
    record: str | None = None
    """The type of the record that is wrong or missing, such as `COMM`."""
    field: str | None = None
    missing: int = 0
    """How many of the kernel's records it would take to set this right, if that is all it takes."""


class Flaw(NamedTuple):
    """A finding that is costly to make, and so is made only for the first flaw with its key."""

    key: Hashable
    explain: Callable[[], Finding]
    times: int = 1
    variant: Hashable = None
    """Tells apart flaws that are shown as one. A known failure must explain each variant."""


class Bulk(NamedTuple):
    """Any number of things that were examined at once."""

    examined: int
    flaws: Iterable[Flaw] = ()


class Excused(NamedTuple):
    """One thing that would be wrong, but for a reason."""

    reason: str


class Skipped(NamedTuple):
    """Why the implementation cannot be judged by this rule."""

    reason: str


class Note(NamedTuple):
    """A line that explains a result without being a fault."""

    line: str


Check = Finding | Flaw | Bulk | Excused | Skipped | Note | None
"""What a rule yields. Most yield once for each thing examined: a `Finding`, or None if it is right.
"""

Checker = Callable[[Subject], Iterable[Check]]


@dataclass(frozen=True, eq=False)
class Rule(Generic[Subject]):
    id: str
    level: Level
    statement: str
    source: str
    check: Checker[Subject]
    policy: Policy = Policy.NONE
    aliases: tuple[str, ...] = ()
    """Its earlier ids, which users' scenarios, results and known failures may hold."""
    needs: tuple[str, ...] = ()
    """Features of a recorder whose effect it judges. Where a scenario names the rule, and is
    recorded without one of these that it asks for, the rule is skipped."""


def rule(
    id: str,
    level: Level,
    *,
    source: str,
    policy: Policy = Policy.NONE,
    aliases: tuple[str, ...] = (),
    needs: tuple[str, ...] = (),
) -> Callable[[Checker[Subject]], Rule[Subject]]:
    """Make a rule of a function. The first paragraph of its docstring is the statement."""

    def make(check: Checker[Subject]) -> Rule[Subject]:
        statement = " ".join((check.__doc__ or "").split("\n\n")[0].split())
        return Rule(id, level, statement, source, check, policy, aliases, needs=needs)

    return make
