"""Confirming a bundle against its scenario: /proc must show what the steps were meant to make.

The rules take their expected values from the evidence. This is what makes those values the
scenario's own, and not merely whatever /proc said.
"""

from collections.abc import Iterator
from itertools import count

from perfconform.evidence import Act, Evidence, Namespace
from perfconform.scenario import model
from perfconform.scenario.model import MAX_NAME, SLOTS, STAGE, WORKLOAD, Scenario, Step
from perfconform.text import as_bytes, as_text, quoted


def contradictions(scenario: Scenario, evidence: Evidence) -> Iterator[str]:
    acts = [a for a in evidence.acts[1:] if not (a.role == WORKLOAD and a.verb in ("exec", "exit"))]
    world = _World()
    yield from world.confirm(evidence.acts[0]) if evidence.acts else ()
    for step, act in zip(scenario.steps, acts, strict=False):
        if (act.verb, act.role) != (type(step).__name__.lower(), step.role):
            yield f"the evidence has `{act.verb}: {act.role}` where the scenario has another step"
            return
        world.apply(step)
        yield from world.confirm(act)
        if isinstance(step, model.Map):
            yield from _confirm_map(step, act)


class _World:
    """Names and namespaces as the steps define them. A namespace is a number given out here."""

    def __init__(self) -> None:
        self._new = count(1).__next__
        self._names = {STAGE: STAGE, WORKLOAD: WORKLOAD}
        self._namespaces = {
            role: dict.fromkeys((*SLOTS, "pid-for-children"), 0) for role in self._names
        }
        self._seen: dict[tuple[str, int], Namespace] = {}

    def apply(self, step: Step) -> None:
        if isinstance(step, model.Birth):
            inherited = self._namespaces[step.parent]
            self._names[step.role] = self._names[step.parent]
            self._namespaces[step.role] = inherited | {"pid": inherited["pid-for-children"]}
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

    def confirm(self, act: Act) -> Iterator[str]:
        if act.task.name != (name := self._names[act.role]):
            yield f"/proc calls {act.role} {quoted(act.task.name)}, not {quoted(name)}"
        for slot, link in zip(SLOTS, act.task.namespaces, strict=False):
            number = self._namespaces[act.role][slot]
            if self._seen.setdefault((slot, number), link) != link:
                yield f"/proc shows {act.role} outside the {slot} namespace that it was put in"
            elif number and link == self._seen[slot, 0]:
                yield f"/proc shows {act.role} in the {slot} namespace that it has left"


def _entered(kind: str) -> str:
    """A task never changes its own pid namespace, only that of its future children."""
    return "pid-for-children" if kind == "pid" else kind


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
