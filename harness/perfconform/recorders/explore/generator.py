"""Valid scenarios, one after another. They depend on the seed alone, and on no result."""

from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import combinations
from random import Random

from perfconform.evidence.conditions import STAGE, WORKLOAD, Options
from perfconform.recorders.explore.blanks import Cast, Proposal, propose
from perfconform.recorders.explore.draft import BEFORE, DURING, MID_SCAN, PAUSED, Draft, Entry
from perfconform.recorders.explore.flags import FAVOURED, choose_flags, chooses_tasks
from perfconform.recorders.explore.obstacles import obstacle
from perfconform.recorders.scenarios import spelling
from perfconform.recorders.scenarios.script import Role
from perfconform.recorders.scenarios.steps.base import STEPS, Step
from perfconform.recorders.scenarios.steps.containers import ByEngine, Container
from perfconform.recorders.scenarios.steps.tasks import Process

_ON_FOCUS = 0.8
"""How many steps go to the task that the scenario dwells on."""
_RIVALS = 3
"""How many steps are proposed for each that is taken."""
_TRIES = 6
_FAVOURED_WEIGHT = 4

Mark = tuple[str, str]
"""What a step is in a task's history: its phase, and its verb or what it did as a parent."""


def drafts(seed: int, with_engine: bool = False) -> Iterator[Draft]:
    """With an engine, each starts a container."""
    random, tried = Random(str(seed)), Counter[Hashable]()  # a number would lose its sign
    while True:
        draft = _Writer(random, tried, with_engine).write()
        scenario = draft.scenario()
        if scenario and (scenario.can_use_engine or not with_engine):
            yield draft


class _Writer:
    """Of one draft."""

    def __init__(self, random: Random, tried: Counter[Hashable], with_engine: bool) -> None:
        self._random, self._tried, self._with_engine = random, tried, with_engine
        self._script = Cast()
        self._entries: list[Entry] = []
        self._before: list[Step] = []
        self._later: list[Step] = []
        self._options = Options(())
        self._histories: dict[str, list[Mark]] = {}
        self._focus = STAGE
        self._weights = {
            kind: float(kind.weight)
            for _, kind in sorted(STEPS.items())
            if with_engine or not issubclass(kind, ByEngine)
        }

    def write(self) -> Draft:
        random = self._random
        if first := self._propose(Container if self._with_engine else Process, BEFORE):
            self._take(first)
            self._focus = first.entry.role
        self._add(BEFORE, random.randint(0, 10))
        self._script.recording = True
        flags = choose_flags(random, self._living(), self._focus)
        self._options = spelling.parse(" ".join(flags))
        for verb in (verb for flag in flags for verb in FAVOURED.get(flag, ())):
            self._weights[STEPS[verb]] = _FAVOURED_WEIGHT
        hold = random.choice(self._living())
        if random.random() < 0.2:
            self._add(MID_SCAN, random.randint(1, 4))
        needs_workload = not any(map(chooses_tasks, flags))
        if workload := needs_workload or random.random() < 0.1:
            self._script.roles[WORKLOAD] = Role(WORKLOAD)
            self._focus = WORKLOAD if needs_workload or random.random() < 0.3 else self._focus
        if random.random() < 0.05:
            self._add(PAUSED, random.randint(1, 4))
        self._add(DURING, random.randint(8, 20))
        stop = random.choices(("", "SIGINT", "SIGTERM"), (18, 1, 1))[0]
        return Draft((), flags, hold, workload, stop).with_entries(self._entries)

    def _living(self) -> list[str]:
        return [name for name, role in self._script.roles.items() if not role.exited]

    def _add(self, phase: str, number: int) -> None:
        for _ in range(number):
            kinds = self._random.choices(
                list(self._weights), list(self._weights.values()), k=_TRIES
            )
            rivals: list[Proposal] = []
            for kind in kinds:
                # A rare step is always the newest, so it takes no part in the contest.
                is_rare = self._weights[kind] < 1
                if not (is_rare and rivals) and (proposal := self._propose(kind, phase)):
                    rivals.append(proposal)
                    if is_rare or len(rivals) == _RIVALS:
                        break
            if rivals:
                self._take(max(rivals, key=self._novelty))

    def _propose(self, kind: type[Step], phase: str) -> Proposal | None:
        favourites = [self._focus] if self._random.random() < _ON_FOCUS else []
        for _ in range(_TRIES):
            proposal = propose(kind, phase, self._script, favourites, self._random)
            if proposal and not obstacle(self._before, self._options, self._later + proposal.steps):
                return proposal
        return None

    def _novelty(self, proposal: Proposal) -> float:
        """High if its combinations are untried, for how often such a step is meant to come."""
        own = list(self._combinations(proposal))
        usage = sum(self._tried[each] for each in own) / len(own)
        return self._weights[STEPS[proposal.entry.verb]] / (1 + usage)

    def _combinations(self, proposal: Proposal) -> Iterator[Hashable]:
        """The step after each one or two earlier steps of its task, and its values after each."""
        entry = proposal.entry
        mark, history = (entry.phase, entry.verb), self._history(proposal.steps[0].performer)
        values = [pair for pair in entry.keys if pair[1] not in self._script.roles]
        yield "next", *history[-2:], mark
        yield from ((*earlier, mark) for earlier in combinations(history[-6:], 2))
        yield from ((*history[-1:], mark, value) for value in values)

    def _history(self, role: str) -> list[Mark]:
        return self._histories.setdefault(role, [])

    def _take(self, proposal: Proposal) -> None:
        entry, first = proposal.entry, proposal.steps[0]
        self._tried.update(self._combinations(proposal))
        history = self._history(first.performer)
        if first.role != first.performer:
            self._histories[first.role] = [*history[-1:], (entry.phase, f"born as {entry.verb}")]
        history.append((entry.phase, entry.verb))
        is_birth = first.role not in self._script.roles
        self._entries.append(entry)
        (self._before if entry.phase == BEFORE else self._later).extend(proposal.steps)
        self._script = proposal.script
        if is_birth and self._random.random() < 0.5:
            self._focus = first.role
        focus = self._script.roles[self._focus]
        if focus.exited or (focus.inert and self._random.random() < 0.5):
            self._focus = self._heir()

    def _heir(self) -> str:
        """Another thread of the process that was dwelt on, or else the youngest task."""
        able = [name for name in self._living() if not self._script.roles[name].inert]
        siblings = [name for name in self._script.threads(self._focus) if name in able]
        return (siblings or able or [STAGE])[-1]
