"""The steps of a task's life: its birth, its name, its namespaces, where it runs, and its end."""

import _thread
import errno
import os
import signal
import time
from collections.abc import Callable, Iterable, Sequence

from perfconform.agent import LackingError, actor, linux, procfs
from perfconform.agent.actors import Actors
from perfconform.agent.steps.base import Maps, performs

_HOT_ROUNDS = 1 << 19
"""How far a step's first function counts in each call: about a fifth of a millisecond."""


@performs("process")
def process(actors: Actors, role: str, parent: str, namespaces: Sequence[str]) -> None:
    _require_namespaces(namespaces)
    _give_birth(actors, role, parent, _fork_in_actor, namespaces)


def _fork_in_actor(workdir: str, role: str, namespaces: list[str]) -> object:
    if linux.clone(tuple(namespaces)) == 0:
        actor.main(workdir, role)
    return actor.STARTED_ANOTHER


@performs("thread")
def thread(actors: Actors, role: str, parent: str) -> None:
    _give_birth(actors, role, parent, _start_thread_in_actor)


def _start_thread_in_actor(workdir: str, role: str) -> object:
    try:
        _thread.start_new_thread(actor.main, (workdir, role))
    except RuntimeError:  # Python does not pass the kernel's error on
        own, childrens = (f"/proc/thread-self/ns/{kind}" for kind in ("pid", "pid_for_children"))
        if os.path.exists(childrens) and os.path.samefile(own, childrens):
            raise
        cause = "a task cannot start threads once it has unshared or joined a pid namespace"
        raise OSError(errno.EINVAL, cause) from None
    return actor.STARTED_ANOTHER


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
    actors.call(role, _crowd_in_actor, processes_in_vm if actors.job.in_vm else processes, threads)


def _crowd_in_actor(processes: int, threads: int) -> None:
    for _ in range(processes):
        readable, writable = os.pipe()
        if (child := os.fork()) == 0:
            try:
                linux.start_idle_threads(threads - 1)
            except OSError as error:
                os._exit(error.errno or 1)
            os.write(writable, b".")
            signal.pause()
        os.close(writable)
        if not os.read(readable, 1):
            number = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            raise OSError(number, f"pthread_create: {os.strerror(abs(number))}")
        os.close(readable)


@performs("rename")
def rename(actors: Actors, role: str, name: str, times: int) -> None:
    actors.call(role, _rename_in_actor, name, times)


def _rename_in_actor(name: str, times: int) -> None:
    for _ in range(times):
        linux.set_name(name)


@performs("exec")
def execute(actors: Actors, role: str, name: str, takes_steps: bool) -> Maps:
    actors.call(role, _exec_in_actor, actors.program(role, name, takes_steps))
    return actors.executable_maps(role)


def _exec_in_actor(command: list[str]) -> None:
    os.execve(command[0], command, {})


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
    actors.call(role, _spin_in_actor, milliseconds, rounds)


def _spin_in_actor(milliseconds: int, rounds: list[tuple[int, int]]) -> None:
    calls = [(linux.function_at(address), count) for address, count in rounds]
    end = time.thread_time() + milliseconds / 1000
    while time.thread_time() < end:
        for function, count in calls:
            function(count)
        if not calls:
            sum(range(1000))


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
