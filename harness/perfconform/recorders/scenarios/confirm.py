"""Confirming a bundle against its scenario: /proc must show what the steps were meant to make.

The rules take their expected values from the evidence. This is what makes those values the
scenario's own, and not merely whatever /proc said.
"""

from collections.abc import Iterator, Sequence
from itertools import count

from perfconform.common.text import as_bytes, as_text, quoted
from perfconform.evidence.schema import Act, Container, Evidence, Namespace
from perfconform.recorders.scenarios import model
from perfconform.recorders.scenarios.model import (
    ENTRY_POINT,
    HOST,
    MAX_NAME,
    SLOTS,
    STAGE,
    WORKLOAD,
    Scenario,
    Step,
)

_STAGES, _HOSTS = 0, -1
"""The numbers of the namespaces that no step makes: the stage's, and those of a Docker engine."""


def contradictions(scenario: Scenario, evidence: Evidence) -> Iterator[str]:
    acts = [a for a in evidence.acts[1:] if not (a.role == WORKLOAD and a.verb in ("exec", "exit"))]
    scenario = scenario.as_staged(with_engine=evidence.bystanders)
    world = _World(evidence.containers)
    yield from world.confirm(evidence.acts[0]) if evidence.acts else ()
    for step, act in zip(scenario.steps, acts, strict=False):
        if (act.verb, act.role) != (type(step).__name__.lower(), step.role):
            yield f"the evidence has `{act.verb}: {act.role}` where the scenario has another step"
            return
        world.apply(step)
        yield from world.confirm(act)
        if isinstance(step, model.Map):
            yield from _confirm_map(step, act)
    for container in evidence.containers:
        yield from _confirm_container(container, world.members(container.role), evidence)


class _World:
    """Names and namespaces as the steps define them. A namespace is a number given out here."""

    def __init__(self, containers: Sequence[Container]) -> None:
        self._new = count(1).__next__
        self._names = {STAGE: STAGE, WORKLOAD: WORKLOAD}
        self._namespaces = {
            role: dict.fromkeys((*SLOTS, "pid-for-children"), _STAGES) for role in self._names
        }
        self._seen: dict[tuple[str, int], Namespace] = {}
        for container in containers:
            for slot, link in zip(SLOTS, container.host, strict=False):
                self._seen[slot, _HOSTS] = link
        self._containers = dict.fromkeys(self._names, STAGE)

    def members(self, container: str) -> list[str]:
        """The living roles in a container."""
        return [role for role, own in self._containers.items() if own == container]

    def apply(self, step: Step) -> None:
        if isinstance(step, model.Birth):
            inherited = self._namespaces[step.parent]
            self._names[step.role] = self._names[step.parent]
            self._namespaces[step.role] = inherited | {"pid": inherited["pid-for-children"]}
            self._containers[step.role] = self._containers[step.parent]
        elif isinstance(step, model.Container):
            shares = {"user": HOST, **dict(step.shares)}
            given = {slot: self._shared(slot, shares.get(slot)) for slot in SLOTS}
            self._start(step.role, step.role, given)
        elif isinstance(step, model.Enter):
            self._start(step.role, step.container, self._namespaces[step.container])
        own = self._namespaces[step.role]
        match step:
            case model.Process(namespaces=kinds):
                own |= {kind: self._new() for kind in kinds}
                own["pid-for-children"] = own["pid"]
            case model.Unshare(namespaces=kinds):
                own |= {_entered(kind): self._new() for kind in kinds}
            case model.Setns(namespace=kind, other=other):
                own[_entered(kind)] = self._namespaces[other][kind]
            case model.Rename(name=name) | model.Exec(name=name):
                self._names[step.role] = as_text(as_bytes(name)[:MAX_NAME])
            case model.Exit():
                del self._containers[step.role]

    def _shared(self, slot: str, other: str | None) -> int:
        if other is None:
            return self._new()
        return _HOSTS if other == HOST else self._namespaces[other][slot]

    def _start(self, role: str, container: str, namespaces: dict[str, int]) -> None:
        self._names[role], self._containers[role] = ENTRY_POINT, container
        self._namespaces[role] = namespaces | {"pid-for-children": namespaces["pid"]}

    def confirm(self, act: Act) -> Iterator[str]:
        if act.task.name != (name := self._names[act.role]):
            yield f"/proc calls {act.role} {quoted(act.task.name)}, not {quoted(name)}"
        for slot, link in zip(SLOTS, act.task.namespaces, strict=False):
            number = self._namespaces[act.role][slot]
            if self._seen.setdefault((slot, number), link) != link:
                yield f"/proc shows {act.role} outside the {slot} namespace that it was put in"
            elif number > 0 and link in (self._seen[slot, _STAGES], self._seen.get((slot, _HOSTS))):
                yield f"/proc shows {act.role} in the {slot} namespace that it has left"


def _entered(kind: str) -> str:
    """A task never changes its own pid namespace, only that of its future children."""
    return "pid-for-children" if kind == "pid" else kind


def _confirm_container(container: Container, roles: list[str], evidence: Evidence) -> Iterator[str]:
    """`docker top` and ps must both list the threads that the steps put there."""
    latest = {act.role: act.task for act in evidence.acts}
    expected = {latest[role].tid for role in roles if role in latest}
    if missing := expected - set(container.threads):
        yield f"docker top does not list thread {min(missing)} in {container.role}"
    idle = {task.tid for task in evidence.live.tasks} - {task.tid for task in latest.values()}
    if container.role != STAGE and (extra := set(container.threads) - expected - idle):
        yield f"docker top lists thread {min(extra)} in {container.role}, which no step made"
    in_ps = {word for row in evidence.ps.split("\n") for word in row.split()[1:2]}
    for task in evidence.before.tasks:
        if task.tid in container.threads and str(task.tid) not in in_ps:
            yield f"docker top lists thread {task.tid} in {container.role}, and ps does not"
    if container.role == STAGE:
        own = evidence.acts[0].task.namespaces
        for slot, link, hosts in zip(SLOTS, own, container.host, strict=False):
            if (link == hosts) != (slot == "user"):
                yield f"/proc shows the stage in another {slot} namespace than its container's"


def _confirm_map(step: model.Map, act: Act) -> Iterator[str]:
    for mapping in act.maps:
        path = mapping.path.removesuffix(" (deleted)") if step.deleted else mapping.path
        agrees = (
            mapping.permissions == step.protection + ("s" if step.shared else "p")
            and step.name in path
            and step.path_length in (0, len(as_bytes(path)))
        )
        if not agrees:
            yield f"/proc shows {act.role}'s map as {mapping.permissions} {quoted(path[:200])}"
