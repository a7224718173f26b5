"""Confirming a bundle against its scenario: /proc must show what the steps were meant to make.

The rules take their expected values from the evidence. This is what makes those values the
scenario's own, and not merely whatever /proc said.
"""

import re
import signal
from collections.abc import Iterator

from perfconform.common.text import quoted
from perfconform.evidence.conditions import SLOTS, STAGE, WORKLOAD
from perfconform.evidence.schema import Act, Container, Evidence, Namespace
from perfconform.recorders.scenarios.model import Scenario
from perfconform.recorders.scenarios.steps.tasks import Exit
from perfconform.recorders.scenarios.world import OF_HOST, OF_STAGE, State, World

Links = dict[tuple[str, int], Namespace]
"""What /proc has shown so far for each slot and namespace of the `World`."""

_MOST_CPUS = 1 << 16


def impossibilities(scenario: Scenario, evidence: Evidence) -> Iterator[str]:
    """What no agent writes, and no rule could work with."""
    if not 0 <= (cpus := evidence.machine.cpus_present) <= _MOST_CPUS:
        yield f"{cpus} CPUs"
    for session in evidence.sessions:
        if session.stopped_by not in (0, *signal.Signals):
            yield f"the unknown signal {session.stopped_by}"
    steps = (step.resolved(with_engine=evidence.bystanders) for step in scenario.steps)
    roles = {act.role for act in evidence.acts} | {step.performer for step in steps}
    for act in evidence.acts:
        if act.performer not in roles:
            yield f"the unknown performer {quoted(act.performer)}"
    for program in evidence.programs:
        if not all(0 <= at < len(evidence.acts) for at in (program.loaded, program.unloaded or 0)):
            yield f"no step that loads or unloads the BPF program {quoted(program.name)}"
        if not all(re.fullmatch("([0-9a-f]{2})*", text) for text in (program.tag, program.info)):
            yield f"other than hex digits for the BPF program {quoted(program.name)}"


def contradictions(scenario: Scenario, evidence: Evidence) -> Iterator[str]:
    # The workload's first act is its start by the recorder, and no step makes it exit.
    start = next((act for act in evidence.acts if act.role == WORKLOAD), None)
    acts = [act for act in evidence.acts[1:] if act is not start]
    acts = [act for act in acts if (act.verb, act.role) != (Exit.verb, WORKLOAD)]
    steps = [step.resolved(with_engine=evidence.bystanders) for step in scenario.steps]
    if len(acts) > len(steps):
        yield "the evidence has more steps than the scenario"
    world = World()
    seen: Links = {
        (slot, OF_HOST): link
        for container in evidence.containers
        for slot, link in zip(SLOTS, container.host, strict=False)
    }
    for act in evidence.acts[:1]:
        yield from _confirm_task(act, world[STAGE], seen)
    for step, act in zip(steps, acts, strict=False):
        if (act.verb, act.role) != (step.verb, step.role):
            yield f"the evidence has `{act.verb}: {act.role}` where the scenario has another step"
            return
        step.apply(world)
        yield from _confirm_task(act, world[act.role], seen)
        yield from step.contradictions(act)
    for container in evidence.containers:
        members = [role for role, state in world.items() if state.container == container.role]
        yield from _confirm_container(container, members, evidence)


def _confirm_task(act: Act, state: State, seen: Links) -> Iterator[str]:
    if act.task.name != state.name:
        yield f"/proc calls {act.role} {quoted(act.task.name)}, not {quoted(state.name)}"
    for slot, link in zip(SLOTS, act.task.namespaces, strict=False):
        number = state.namespaces[slot]
        if seen.setdefault((slot, number), link) != link:
            yield f"/proc shows {act.role} outside the {slot} namespace that it was put in"
        elif number > 0 and link in (seen[slot, OF_STAGE], seen.get((slot, OF_HOST))):
            yield f"/proc shows {act.role} in the {slot} namespace that it has left"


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
