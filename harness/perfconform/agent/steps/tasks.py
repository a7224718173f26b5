"""The steps of a task's life: its birth, its name, its namespaces, where it runs, and its end."""

import os
from collections.abc import Callable, Iterable, Sequence

from perfconform.agent import LackingError, linux, procfs
from perfconform.agent.actors import Actors
from perfconform.agent.in_actor import tasks as in_actor
from perfconform.agent.steps.base import Maps, performs

_HOT_ROUNDS = 1 << 19
"""How far a step's first function counts in each call: about a fifth of a millisecond."""


@performs("process")
def process(actors: Actors, role: str, parent: str, namespaces: Sequence[str]) -> None:
    _require_namespaces(namespaces)
    _give_birth(actors, role, parent, in_actor.fork, namespaces)


@performs("thread")
def thread(actors: Actors, role: str, parent: str) -> None:
    _give_birth(actors, role, parent, in_actor.start_thread)


def _give_birth(
    actors: Actors, role: str, parent: str, start: Callable[..., object], *arguments: object
) -> None:
    def family() -> set[int]:
        tid = actors.tids[parent]
        return {*procfs.ids(f"/proc/{tid}/task"), *procfs.descendants(procfs.process_of(tid))}

    actors.expect(role)
    elders = family() if parent in actors.contained else None
    actors.tids[role] = actors.call(parent, start, actors.workdir, role, *arguments)
    if elders is not None:
        (actors.tids[role],) = family() - elders
        actors.contained.add(role)


@performs("crowd")
def crowd(actors: Actors, role: str, processes: int, processes_in_vm: int, threads: int) -> None:
    actors.call(
        role, in_actor.start_crowd, processes_in_vm if actors.job.in_vm else processes, threads
    )


@performs("rename")
def rename(actors: Actors, role: str, name: str, times: int) -> None:
    actors.call(role, in_actor.rename, name, times)


@performs("exec")
def execute(actors: Actors, role: str, name: str, takes_steps: bool) -> Maps:
    actors.call(role, in_actor.execute, actors.program(role, name, takes_steps))
    actors.code[:] = [functions for functions in actors.code if functions[0].role != role]
    return actors.executable_maps(role)


performs("exit")(Actors.dismiss)


@performs("pin")
def pin(actors: Actors, role: str, cpu: int) -> None:
    if cpu not in os.sched_getaffinity(0):
        raise LackingError(f"this machine has no CPU {cpu} to run on")
    os.sched_setaffinity(actors.tids[role], {cpu})


@performs("spin")
def spin(actors: Actors, role: str, milliseconds: int) -> Maps:
    keep_busy(actors, role, milliseconds)
    return actors.executable_maps(role)


def keep_busy(actors: Actors, role: str, milliseconds: int) -> None:
    """In its own functions, if a step has given it any."""
    ranked = (each for functions in actors.code for each in enumerate(functions))
    rounds = [(f.start, _HOT_ROUNDS >> rank) for rank, f in ranked if f.role == role]
    actors.call(role, in_actor.spin, milliseconds, rounds)


def _require_namespaces(kinds: Iterable[str]) -> None:
    for kind in kinds:
        if kind != "fs" and not os.path.exists(f"/proc/self/ns/{kind}"):
            raise LackingError(f"this kernel has no {kind} namespaces")


@performs("unshare")
def unshare(actors: Actors, role: str, namespaces: Sequence[str]) -> None:
    _require_namespaces(namespaces)
    actors.call(role, linux.unshare, *namespaces)


@performs("setns")
def setns(actors: Actors, role: str, namespace: str, other: str) -> None:
    actors.call(role, linux.setns, f"/proc/{actors.tids[other]}/ns/{namespace}")
