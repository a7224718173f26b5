"""One recording, laid beside the evidence of what really happened."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import takewhile
from typing import Any

from perfconform.common.grouping import by
from perfconform.common.text import printable
from perfconform.evidence import schema
from perfconform.evidence.conditions import STAGE, WORKLOAD, Options
from perfconform.evidence.schema import (
    LAZY_SYNTHESIS,
    TAIL_SYNTHESIS,
    Act,
    Evidence,
    Session,
    Task,
    View,
)
from perfconform.perfdata import Attribute, Feature, Record, RecordType
from perfconform.recorders.rules.history import MAPS as MAPS
from perfconform.recorders.rules.history import History
from perfconform.recorders.rules.history import is_a as is_a
from perfconform.recorders.rules.origins import GUEST_KERNEL as GUEST_KERNEL
from perfconform.recorders.rules.origins import KERNEL as KERNEL
from perfconform.recorders.rules.origins import TRACKING as TRACKING
from perfconform.recorders.rules.origins import USER as USER
from perfconform.recorders.rules.origins import by_recorder
from perfconform.recorders.rules.origins import is_kernel_map as is_kernel_map
from perfconform.recorders.scenarios.model import Scenario
from perfconform.recorders.scenarios.steps.base import STEPS, Step
from perfconform.recorders.scenarios.steps.containers import ByEngine
from perfconform.recorders.scenarios.steps.maps import Map
from perfconform.recorders.scenarios.steps.series import Loop
from perfconform.recorders.scenarios.steps.tasks import Birth, Exit, Process, Spin
from perfconform.recorders.scenarios.steps.windows import Control
from perfconform.results.rule import Finding

_LATE = 2_000_000_000
"""Nanoseconds by which a recorder on a busy machine may overrun the delay of -D."""


@dataclass(frozen=True)
class Who:
    """Whom a finding is about."""

    text: str
    role: str | None = None

    def __str__(self) -> str:
        return self.text

    def then(self, more: str) -> "Who":
        return Who(self.text + more, self.role)

    def finding(self, message: str, record: str, **details: Any) -> Finding:
        """`record` is the type of the one that is wrong or missing."""
        return Finding(message, role=self.role, record=record, **details)


@dataclass(frozen=True)
class Header:
    mode: str
    attributes: Sequence[Attribute]
    features: Mapping[str, Feature]


@dataclass(frozen=True)
class Part:
    """One of the files that a recorder wrote one after another."""

    name: str
    records: list[Record]


@dataclass(frozen=True)
class Printout:
    """What `report` or `top` printed."""

    view: View
    output: str
    errors: str


@dataclass(frozen=True)
class Presence:
    """A task that the recorder's scan could find."""

    states: tuple[Task, ...]
    """What it was like at different moments around the scan."""
    steady: bool
    """Whether it existed throughout, so that the scan cannot have missed it."""
    name_known: bool
    """False for the recorder's own helpers, which may be renamed at any time."""
    is_older: bool = True
    """Whether it existed before the recorder."""

    @property
    def task(self) -> Task:
        return self.states[-1]


@dataclass(eq=False)
class Run:
    implementation: str
    scenario: Scenario
    evidence: Evidence
    session: Session
    log: str
    header: Header | None = None
    """None if there is no readable file."""
    records: list[Record] = field(default_factory=list)
    """In stored order, without the damaged ones, which the file rules report."""
    version: str = ""
    """The recorder's, where the harness knows it."""
    parts: list[Part] = field(default_factory=list)
    """Usually one. Of each later one, `records` has only what the kernel wrote."""
    first: "Run | None" = None
    """The first of several recorders that ran at once, if this is a later one."""
    perf: "Run | None" = None
    """Real perf in the same scenario on the same target."""
    wrong_in_perf: Callable[[], list[tuple[str, Finding]]] = list
    """Gives what perf gets wrong about the actors, each with the required rule that it breaks."""
    printouts: dict[str, Printout] = field(default_factory=dict)

    @cached_property
    def options(self) -> Options:
        return Options(self.session.options)

    def of_type(self, *types: int) -> list[Record]:
        return [record for record in self.records if record.type in types]

    # Records, by who wrote them.

    @cached_property
    def history(self) -> History:
        return History(self.evidence)

    @cached_property
    def _by_origin(self) -> tuple[list[Record], list[Record]]:
        records = [record for record in self.records if not self.is_bystander(record)]
        own = by_recorder(records, self.evidence, self.history, self.is_lazy)
        tracking = [record for record in records if record.type in TRACKING]
        return [r for r in tracking if id(r) in own], [r for r in tracking if id(r) not in own]

    @cached_property
    def synthesized(self) -> list[Record]:
        """What the recorder wrote about tasks and their maps."""
        return [record for record in self._by_origin[0] if not is_kernel_map(record)]

    @cached_property
    def kernel_maps(self) -> list[Record]:
        return [record for record in self._by_origin[0] if is_kernel_map(record)]

    @cached_property
    def live(self) -> list[Record]:
        """What the kernel wrote about tasks and their maps, in time order."""
        return sorted(self._by_origin[1], key=lambda record: record.time or 0)

    @cached_property
    def _synthesized_index(self) -> dict[tuple[int, int], list[Record]]:
        return by(subject_of, self.synthesized)

    def synthesized_for(self, type: int, id: int) -> list[Record]:
        """By thread id; for MMAP2, which stands for both kinds of map, by process id."""
        return self._synthesized_index.get((type, id), [])

    @cached_property
    def _index(self) -> dict[tuple[int, int], list[Record]]:
        return by(subject_of, [*self.synthesized, *self.live])

    def about(self, type: int, id: int) -> list[Record]:
        """The same, with the kernel's records too."""
        return self._index.get((type, id), [])

    def is_described(self, type: int, tid: int) -> bool:
        """Whether the recorder says what a thread was like when it found it. For its own tasks,
        and for a lazy recorder, a record of the kernel's may have done so already."""
        either = self.is_lazy or (tid in self.population and not self.population[tid].is_older)
        return bool(self.about(type, tid) if either else self.synthesized_for(type, tid))

    # When the recorder reads /proc.

    @property
    def is_lazy(self) -> bool:
        return LAZY_SYNTHESIS in self.session.design

    @property
    def _is_told_to_synthesize_at_end(self) -> bool:
        by_flag = "tail-synthesize" in self.options or "overwrite" in self.options
        return by_flag or TAIL_SYNTHESIS in self.session.design

    @cached_property
    def synthesizes_at_end(self) -> bool:
        """As declared, or as the file shows: all that the kernel wrote precedes the scan."""
        if self._is_told_to_synthesize_at_end:
            return True
        # The workload is also described before it runs. Where it is alone, its last record tells.
        others = [r for r in self.synthesized if r["pid"] != self.tids.get(WORKLOAD)]
        scanned = {id(record) for record in others or self.synthesized[-1:]}
        by_kernel = self._by_kernel
        order = [id(r) in scanned for r in self.records if id(r) in scanned or id(r) in by_kernel]
        return bool(scanned and by_kernel) and order == sorted(order) and not self.is_lazy

    @cached_property
    def _by_kernel(self) -> set[int]:
        return {*map(id, self.live), *map(id, self.of_type(RecordType.SAMPLE))}

    @cached_property
    def _stored_first(self) -> set[int]:
        """The records that precede all of the kernel's."""
        return set(takewhile(lambda each: each not in self._by_kernel, map(id, self.records)))

    @property
    def reads_proc_late(self) -> bool:
        """Whether what it synthesizes may show what the steps have done since it started."""
        return self.is_lazy or self.synthesizes_at_end

    @property
    def reads_proc_late_on_purpose(self) -> bool:
        return self.is_lazy or self._is_told_to_synthesize_at_end

    def is_outside(self, record: Record) -> bool:
        """Whether the kernel wrote it for a task that the recorder's pid namespace cannot name."""
        return self.evidence.pid_namespace and record["pid"] in (0, -1) and record["tid"] in (0, -1)

    def is_bystander(self, record: Record) -> bool:
        """Whether it is about a task of the machine's own, of which the evidence says nothing."""
        if not self.evidence.bystanders or record.type not in TRACKING or is_kernel_map(record):
            return False
        since = (self._own_since.get(record[field]) for field in ("pid", "tid"))
        return not any(time is not None and (record.time or 0) >= time for time in since)

    @cached_property
    def _own_since(self) -> dict[int, int]:
        """The scenario's ids. One that it got while recording may have had another owner before."""
        since = dict.fromkeys((*self.population, *self.roles), 0)
        for fork in self.of_type(RecordType.FORK):
            if (tid := fork["tid"]) in since and tid not in self.population:
                since[tid] = max(since[tid], fork.time or 0)
        return since

    # Tasks.

    @cached_property
    def roles(self) -> dict[int, str]:
        return {act.task.tid: act.role for act in self.evidence.acts}

    @cached_property
    def tids(self) -> dict[str, int]:
        return {role: tid for tid, role in self.roles.items()}

    def acts(self, *kinds: type[Step]) -> Iterator[Act]:
        return (act for act in self.evidence.acts if is_a(act, *kinds))

    @cached_property
    def who(self) -> Callable[[int], Who]:
        """By thread id. Each of a crowd's threads is asked for by dozens of rules."""
        return cache(self._who)

    def _who(self, tid: int) -> Who:
        if tid in self.roles:
            return Who(f"thread {tid} ({self.roles[tid]})", self.roles[tid])
        if tid == self.session.pid:
            return Who(f"thread {tid} (the recorder)")
        known = self.population.get(tid)
        return Who(f"thread {tid} ({printable(known.task.name)})" if known else f"thread {tid}")

    @cached_property
    def population(self) -> dict[int, Presence]:
        before = {task.tid: task for task in self.evidence.before.tasks}
        live = {task.tid: task for task in self.evidence.live.tasks}
        held = by(lambda task: task.tid, (a.task for a in self.evidence.acts if a.phase == "held"))
        workload = self.tids.get(WORKLOAD)
        population = {}
        for tid in sorted(before.keys() | live.keys() | held.keys()):
            states = (before.get(tid), *held.get(tid, ()), live.get(tid))
            existed = tid in before or tid in (self.session.pid, workload)
            population[tid] = Presence(
                tuple(dict.fromkeys(state for state in states if state)),
                steady=existed and tid in live and tid not in self._exited_in_scan,
                name_known=tid in before or tid == self.session.pid,
                is_older=tid in before,
            )
        return population

    @cached_property
    def step_maps(self) -> dict[tuple[int, int], schema.Mapping]:
        """What `map` steps made, by process and address. A child has those of its parent."""
        maps: dict[tuple[int, int], schema.Mapping] = {}
        for act in self.acts(Map, Process):
            inherited = (m for (pid, _), m in maps.items() if pid == act.task.ppid)
            made = act.maps if is_a(act, Map) else inherited
            maps |= {(act.task.pid, mapping.start): mapping for mapping in made}
        return maps

    def born_at_start(self, tid: int) -> bool:
        """Whether the kernel gave out this id while the recorders started."""
        first, last = self.evidence.before.last_pid, self.evidence.live.last_pid
        return first < tid <= last if first <= last else tid > first or 0 < tid <= last

    def wants(self, task: Task) -> bool | None:
        """Whether the flags ask for a task to be synthesized. None leaves it to the recorder."""
        if task.tid == self.tids.get(WORKLOAD) and not self.options.cpu_wide:
            return None
        if self.options.values("synth") == ["no"]:
            return None if task.tid == self.tids.get(WORKLOAD) else False
        if self.options.cpu_wide or task.pid in self._chosen("pid"):
            return True
        if task.tid in self._chosen("tid"):
            return True
        return None if task.tid in self.processes_of_chosen_threads else False

    @property
    def wants_maps(self) -> bool:
        return self.options.values("synth") not in (["no"], ["task"])

    def must_know(self, task: Task) -> bool:
        """Whether a reader must be told of a task that the recorder found, should it meet it."""
        return bool(self.wants(task)) and not self.is_gone_before_scan(task)

    def must_describe(self, task: Task) -> bool:
        """Whether the recorder must synthesize a task. A lazy one waits for a sample."""
        return self.must_know(task) and (not self.is_lazy or task.tid in self.sampled_threads)

    def is_gone_before_scan(self, task: Task) -> bool:
        """Whether it may have ended before a recorder that synthesizes at the end looked for it."""
        return self._ends(task) and self.synthesizes_at_end

    def may_show_dying(self, record: Record, task: Task) -> bool:
        """Whether the recorder can have read /proc for this record while the task was exiting."""
        if task.tid in self._exited_in_scan:
            return True
        is_late = self.synthesizes_at_end and id(record) not in self._stored_first
        return self._ends(task) and (is_late or self.reads_proc_late_on_purpose)

    @cached_property
    def _exited_in_scan(self) -> set[int]:
        return {act.task.tid for act in self.acts(Exit) if act.phase == "held"}

    def _ends(self, task: Task) -> bool:
        return task.kernel or task.tid == self.tids.get(WORKLOAD) or task.tid in self.ended

    @cached_property
    def ended(self) -> set[int]:
        """The threads that were gone by the end of the recording, but not before its start."""
        exits = {record["tid"] for record in self.live if record.type == RecordType.EXIT}
        acts = [act for act in self.acts(Exit) if act.phase != "before"]
        leaders = {act.task.pid for act in acts if self.ends_process(act)}
        return exits | {act.task.tid for act in acts} | leaders

    def ends_process(self, exit: Act) -> bool:
        """Whether it is that of a process's last thread, which need not be its leader."""
        threads = {act.task.tid for act in self.evidence.acts if act.task.pid == exit.task.pid}
        gone = {act.task.tid for act in self.acts(Exit) if act.began <= exit.began}
        return exit.role == WORKLOAD or threads <= gone

    @cached_property
    def sampled_threads(self) -> set[int]:
        return {sample.fields.get("tid", -1) for sample in self.of_type(RecordType.SAMPLE)}

    @cached_property
    def processes_of_chosen_threads(self) -> set[int]:
        return {task.pid for task in self.evidence.before.tasks if task.tid in self._chosen("tid")}

    def _chosen(self, feature: str) -> list[int]:
        return [int(value) for value in self.options.values(feature)]

    @cached_property
    def types_per_thread(self) -> tuple[RecordType, ...]:
        """What perf synthesizes for each thread. When it attaches, it writes no FORK."""
        forks = (RecordType.FORK,) if self.options.cpu_wide else ()
        namespaces = (RecordType.NAMESPACES,) if "namespaces" in self.options else ()
        return (*forks, *namespaces, RecordType.COMM)

    def undescribed(self, tid: int) -> list[RecordType]:
        """The records that a thread lacks. A reader can do without the FORK alone."""
        missing = [type for type in self.types_per_thread if not self.is_described(type, tid)]
        return [] if missing == [RecordType.FORK] else missing

    @cached_property
    def commands(self) -> list[tuple[Act, str]]:
        """What the steps told the recorder."""
        steps = (step.command for step in self.scenario.during if isinstance(step, Control))
        return list(zip(self.acts(Control), steps, strict=False))

    def is_enabled(self, act: Act) -> bool | None:
        """Whether the events count during an act. None around the end of a delay."""
        for sent, command in reversed(self.commands):
            if sent.ended <= act.began:
                is_delayed = command == "disable" and self._after_delay(sent) is not True
                return None if is_delayed and self._delay > 0 else command != "disable"
        return self._after_delay(act)

    @property
    def _delay(self) -> int:
        return int(self.options.last("delay") or 0) * 1_000_000

    def _after_delay(self, act: Act) -> bool | None:
        if self._delay < 0 or act.ended < self.session.started + self._delay:
            return not self._delay
        return not self._delay or act.began > self.session.ready + self._delay + _LATE or None

    def tracks(self, act: Act) -> bool | None:
        """Whether the recording must hold the kernel's records of an act. Under -C those of other
        CPUs count too, if the task then runs on a chosen one."""
        return self.hears(act, on_any_cpu=self.options.cpu_wide and self._is_sampled_after(act))

    def is_on_other_cpus_only(self, act: Act) -> bool:
        """Whether under -C it may lie on another CPU, and matters to no sample on a chosen one."""
        return self._is_off_chosen_cpus(act) and not self._is_sampled_after(act)

    def _is_off_chosen_cpus(self, act: Act) -> bool:
        return "cpu" in self.options and not set(act.cpus or [-1]) <= {*self._chosen("cpu")}

    def _is_sampled_after(self, act: Act) -> bool:
        """Whether its thread is, or for a map or a birth any that comes to have the same maps."""
        has_maps = is_a(act, Process) or RecordType.MMAP2 in STEPS[act.verb].records
        heirs = {act.task.pid} if has_maps else set()
        for later in self.evidence.acts if "cpu" in self.options else ():
            if later.began <= act.began:
                continue
            if is_a(later, Process) and later.task.ppid in heirs:
                heirs.add(later.task.pid)
            is_touched = later.task.tid == act.task.tid or later.task.pid in heirs
            if is_touched and is_a(later, Spin, Loop) and self.hears(later):
                return True
        return False

    def hears(self, act: Act, in_any_cgroup: bool = False, on_any_cpu: bool = False) -> bool | None:
        """Whether the kernel tells this recorder of an act. None where it may or may not."""
        heard = self.writes_to_ring(act, in_any_cgroup, on_any_cpu)
        return None if heard and "overwrite" in self.options else heard

    def writes_to_ring(
        self, act: Act, in_any_cgroup: bool = False, on_any_cpu: bool = False
    ) -> bool | None:
        """The same, whether or not it is overwritten later."""
        heard = act.phase != "watched" and self.follows(act.performer)
        if heard and not on_any_cpu and self._is_off_chosen_cpus(act):
            heard = None
        # Tracking may share an event with sampling, and then stops where that does.
        narrowed = ("cgroup" in self.options and not in_any_cgroup) or not self.is_enabled(act)
        return None if heard and (act.phase != "during" or narrowed) else heard

    def follows(self, role: str) -> bool | None:
        """Whether the role is chosen, or inherits the events of one that is."""
        if self.options.cpu_wide:
            return True
        if role == WORKLOAD:
            return None if self.options.attaches else True
        birth = next((act for act in self.acts(Birth, ByEngine) if act.role == role), None)
        if birth is not None and birth.phase != "before" and is_a(birth, ByEngine):
            return False
        if birth is not None and birth.phase != "before":
            inherited = self.follows(birth.performer)
            if "no-inherit" in self.options:
                return None if inherited is not False and birth.phase == "held" else False
            # With -t perf's events are not inherited, and older kernels cannot inherit under `:S`.
            reads = any("S" in event.modifiers for event in self.options.events)
            may_stop = "tid" in self.options or reads or birth.phase == "held"
            return None if inherited and may_stop else inherited
        pid = birth.task.pid if birth else self.tids[STAGE]
        return pid in self._chosen("pid") or self.tids[role] in self._chosen("tid")


def subject_of(record: Record) -> tuple[int, int]:
    """Its type, and whom it describes."""
    if record.type in MAPS:
        return RecordType.MMAP2, record["pid"]
    return record.type, record["tid"]
