"""The profile that a recording's samples make, by the scenario's own account of who had what code.

Names and addresses come from the evidence. The recording only says when each step took effect,
since its clock is not the agent's.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice

from perfconform.evidence.conditions import WORKLOAD
from perfconform.evidence.schema import Act, Function
from perfconform.perfdata import Record, RecordType
from perfconform.recorders.rules.expected import paired
from perfconform.recorders.rules.run import Run, is_a
from perfconform.recorders.scenarios.steps.maps import Code, Library
from perfconform.recorders.scenarios.steps.tasks import Exec, Exit


@dataclass
class Profile:
    """Of the first event that has samples. Shares are percentages of its periods."""

    total: int = 0
    own: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """By function, then by the name that the thread had at the time."""
    in_chains: Counter[str] = field(default_factory=Counter)
    running: dict[tuple[str, str], str] = field(default_factory=dict)
    """Each function that a role had when `top` began or ended, with its name then: the role."""

    def commands(self, function: str) -> list[str]:
        return list(self.own[function])

    def share(self, function: str, command: str | None = None) -> float:
        periods = self.own[function]
        return 100 * (periods.total() if command is None else periods[command]) / (self.total or 1)

    def with_callees(self, function: str) -> float:
        return 100 * self.in_chains[function] / (self.total or 1)


class _Tasks:
    """The actors' names and functions, step by step."""

    def __init__(self, run: Run) -> None:
        self.names: dict[int, str] = {}
        self.functions: dict[int, list[Function]] = defaultdict(list)
        self._gone: set[str] = set()
        self._tids = run.tids
        self._steps, self._listed = iter(run.scenario.code), iter(run.evidence.functions)

    def take(self, act: Act) -> None:
        self.names[act.task.tid] = act.task.name
        own = self.functions[act.task.pid]
        if is_a(act, Code):
            step = next(self._steps)
            for new in act.maps if isinstance(step, Library) and step.replaces else ():
                own[:] = [f for f in own if not new.start <= f.start < new.end]
            own += islice(self._listed, len(step.names))
        elif is_a(act, Exec):
            own.clear()
        elif is_a(act, Exit) and act.role != WORKLOAD:
            self._gone.add(act.role)

    def running(self) -> dict[tuple[str, str], str]:
        return {
            (function.name, self.names[self._tids[function.role]]): function.role
            for own in self.functions.values()
            for function in own
            if function.role not in self._gone
        }

    def function_at(self, pid: int, address: int) -> str | None:
        return next((f.name for f in self.functions[pid] if f.start <= address < f.end), None)


@lru_cache(maxsize=1)
def profile(run: Run) -> Profile:
    tasks, found = _Tasks(run), Profile()
    for happening in _in_order(run) if run.evidence.functions else ():
        if isinstance(happening, Act):
            tasks.take(happening)
            continue
        sample = happening.fields
        pid, ip, period = sample.get("pid", -1), sample.get("ip", 0), sample.get("period", 1)
        found.total += period
        if name := tasks.function_at(pid, ip):
            found.own[name][tasks.names.get(sample["tid"], "")] += period
        chain = {tasks.function_at(pid, address) for address in (ip, *sample.get("callchain", ()))}
        found.in_chains.update({name: period for name in chain if name})
    found.running = tasks.running()
    for act in run.evidence.acts:
        if act.phase == "watched":
            tasks.take(act)
    found.running |= tasks.running()
    return found


def _in_order(run: Run) -> Iterator[Act | Record]:
    """The steps and the samples. A step that left no record follows the one before it at once."""
    moments = {id(record): (record.time or 0, index) for index, record in enumerate(run.records)}
    first_record: dict[int, tuple[int, int]] = {}
    for record, due in paired(run, RecordType.COMM, RecordType.MMAP2):
        moment = moments[id(record)]
        first_record[due.act.began] = min(moment, first_record.get(due.act.began, moment))
    samples = run.of_type(RecordType.SAMPLE)
    timeline: list[tuple[tuple[int, int], Act | Record]] = [
        (moments[id(sample)], sample)
        for sample in samples
        if sample.attribute is samples[0].attribute
    ]
    moment = 0, -1
    for act in (act for act in run.evidence.acts if act.phase != "watched"):
        moment = max(moment, first_record.get(act.began, moment))
        timeline.append((moment, act))
    return (happening for _, happening in sorted(timeline, key=lambda entry: entry[0]))
