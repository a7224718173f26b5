"""Sequences of steps that the loader takes, but that a kernel refuses or that end other actors."""

from collections.abc import Iterator, Sequence

from perfconform.evidence.conditions import STAGE, WORKLOAD, Options
from perfconform.recorders.scenarios.steps.base import Step
from perfconform.recorders.scenarios.steps.bpf import Load, Unload
from perfconform.recorders.scenarios.steps.maps import Borrow, Code, Jit, Map, PageIn
from perfconform.recorders.scenarios.steps.noise import Noise
from perfconform.recorders.scenarios.steps.series import Routines
from perfconform.recorders.scenarios.steps.tasks import (
    Birth,
    Crowd,
    Exec,
    Exit,
    Process,
    Setns,
    Thread,
    Unshare,
)
from perfconform.recorders.scenarios.world import CHILDREN, OF_HOST, OF_STAGE, World


def obstacle(before: Sequence[Step], options: Options, later: Sequence[Step]) -> str:
    """Why the steps cannot all be taken. Empty if they can."""
    past = _Past()
    for number, step in enumerate(step.resolved(with_engine=False) for step in (*before, *later)):
        if number == len(before) and (reason := past.attach(options)):
            return reason
        if reason := next(past.obstacles(step), ""):
            return f"{step.verb} {step.role}: {reason}"
        past.take(step)
    return "" if later else past.attach(options)


class _Past:
    def __init__(self) -> None:
        self._attached: set[str] = set()
        self._world = World()
        self._steps: list[Step] = []
        self._leaders = {STAGE: STAGE, WORKLOAD: WORKLOAD}
        self._exited: set[str] = set()
        self._new_time: set[str] = set()
        """The roles whose children get another time namespace than their own."""
        self._first: dict[int, str] = {}
        """The first process of each pid namespace that a step made."""
        self._libraries: set[str] = set()
        self._without_tmp: set[str] = set()
        """The roles that may share a mount namespace in which a JIT has covered /tmp."""

    def attach(self, options: Options) -> str:
        """Why the recorder need not, if so."""
        leaders = [self._leaders[role] for role in options.values("pid")]
        self._attached = set(options.values("tid")).union(*map(self._threads, leaders))
        return "a recorder may refuse a process twice" * (len(set(leaders)) < len(leaders))

    def take(self, step: Step) -> None:
        step.apply(self._world)
        self._steps.append(step)
        self._leaders.setdefault(step.role, step.role)
        if isinstance(step, Jit):
            mounts = self._namespace(step.role, "mnt")
            roles = (role for role in self._leaders if role in self._world)
            self._without_tmp |= {role for role in roles if self._namespace(role, "mnt") == mounts}
        elif self._without_tmp & {step.performer, getattr(step, "other", "")}:
            self._without_tmp.add(step.role)
        match step:
            case Thread():
                self._leaders[step.role] = self._leaders[step.parent]
            case Process():
                self._first.setdefault(self._namespace(step.role, "pid"), step.role)
            case Exit():
                self._exited.add(step.role)
            case Unshare() if "time" in step.namespaces:
                self._new_time.add(step.role)
            case Exec():
                self._libraries.discard(step.role)
            case Code():
                self._libraries.add(step.role)

    def obstacles(self, step: Step) -> Iterator[str]:
        role = step.performer
        if isinstance(step, Exit) and self._attached - self._exited == {role}:
            yield "the recorder would end with the last of the tasks that it attached to"
        if role in self._world:
            yield from self._of_privileges(step, role)
            yield from self._of_pid_namespaces(step, role)
            yield from self._of_belongings(step, role)

    def _of_privileges(self, step: Step, role: str) -> Iterator[str]:
        makes = step.namespaces if isinstance(step, Process | Unshare) else ()
        if self._namespace(role, "user") not in (OF_STAGE, OF_HOST):
            opens = isinstance(step, Code | Noise | Routines | Setns | Load)
            if makes or opens or (isinstance(step, Map) and step.name):
                yield "in a user namespace of its own, it has no rights outside"
        joins, other = (step.namespace, step.other) if isinstance(step, Setns) else ("", role)
        if joins == "user" and self._namespace(other, "user") == self._namespace(role, "user"):
            yield "it is in that user namespace already"
        must_be_alone = joins in ("user", "mnt") or (isinstance(step, Unshare) and "user" in makes)
        if must_be_alone and self._leaders[role] != role:
            yield "its leader, though it has exited, is still one of its threads"

    def _of_pid_namespaces(self, step: Step, role: str) -> Iterator[str]:
        own, childrens = self._namespace(role, "pid"), self._namespace(role, CHILDREN)
        makes = step.namespaces if isinstance(step, Process | Unshare) else ()
        if own != childrens and (isinstance(step, Thread) or "pid" in makes):
            yield "its children go to another pid namespace"
        if isinstance(step, Thread) and role in self._new_time:
            yield "its children go to another time namespace"
        if isinstance(step, Birth) and self._has_ended(childrens):
            yield "the pid namespace of its children has ended"
        if isinstance(step, Setns) and step.namespace == "pid":
            wanted = self._namespace(step.other, "pid")
            if own not in (OF_STAGE, wanted):
                yield "that pid namespace may not lie within its own"
        if isinstance(step, Exit) and own > 0 and self._first.get(own) == self._leaders[role]:
            process = self._threads(self._leaders[role])
            has_company = any(
                isinstance(other, Process | Crowd)
                and other.role not in process
                and (other.performer in process or self._namespace(other.role, "pid") == own)
                for other in self._steps
            ) or any(isinstance(other, Crowd) and other.role in process for other in self._steps)
            if has_company and process - self._exited == {role}:
                yield "the other processes of its pid namespace would end with it"

    def _of_belongings(self, step: Step, role: str) -> Iterator[str]:
        needs_library = isinstance(step, PageIn) or getattr(step, "replaces", False)
        owner = step.lender if isinstance(step, Borrow) else role if needs_library else ""
        if owner and owner not in self._libraries:
            yield f"{owner} lost its library when it called exec"
        if isinstance(step, Exec) and role in self._without_tmp:
            yield "its own /tmp may hide the program"
        if isinstance(step, Unload):
            loads = (s for s in self._steps if isinstance(s, Load) and s.name == step.name)
            loaded = self._steps.index(next(loads))
            if any(isinstance(later, Process | Exec) for later in self._steps[loaded:]):
                yield "a child may hold the program, or an exec have closed it"

    def _namespace(self, role: str, kind: str) -> int:
        return self._world[role].namespaces[kind]

    def _threads(self, leader: str) -> set[str]:
        return {role for role, own in self._leaders.items() if own == leader}

    def _has_ended(self, namespace: int) -> bool:
        first = self._first.get(namespace) if namespace > 0 else None
        return first is not None and self._threads(first) <= self._exited
