"""Directing the actors through a scenario's steps, and writing down what each step did."""

import json
import mmap
import os
import select
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from perfconform.agent import (
    LackingError,
    StagingError,
    actor,
    code,
    procfs,
    python_command,
    waiting,
)
from perfconform.agent.containers import Containers, family
from perfconform.agent.files import Props
from perfconform.evidence.schema import Act, Function, Mapping, Task
from perfconform.recorders.scenarios import model
from perfconform.recorders.scenarios.model import STAGE, WORKLOAD, Step

_PROTECTION = {"r": mmap.PROT_READ, "w": mmap.PROT_WRITE, "x": mmap.PROT_EXEC, "-": 0}
_HOT_ROUNDS = 1 << 19
"""How far the first function counts in each call: about a fifth of a millisecond."""


def make_pipe(path: str) -> int:
    """A named pipe, held open at both ends so that opening it never blocks."""
    os.mkfifo(path, 0o666)
    return os.open(path, os.O_RDWR)


def readable(fd: int, seconds: float = 0) -> bool:
    poller = select.poll()
    poller.register(fd, select.POLLIN)
    return bool(poller.poll(seconds * 1000))


class Cast:
    def __init__(self, stage: str, patience: float, in_vm: bool, engine_socket: str) -> None:
        self.acts: list[Act] = []
        self.tids: dict[str, int] = {}
        self.props = Props(stage)
        self.functions: list[Function] = []
        self.containers = Containers(engine_socket, stage)
        self._contained: set[str] = set()
        self._rounds: dict[str, list[tuple[int, int]]] = {}
        self._stage, self._patience, self._in_vm = stage, patience, in_vm
        self._orders: dict[str, int] = {}
        os.mkdir(f"{stage}/orders")
        os.mkdir(f"{stage}/files")
        self._replies = make_pipe(f"{stage}/{actor.REPLIES}")
        self._prepare(STAGE)
        if os.fork() == 0:
            actor.main(stage, STAGE)
        self.tids[STAGE] = self._reply(STAGE)
        self.perform([model.Rename(STAGE, STAGE)], "before")

    def task(self, role: str) -> Task:
        tid = self.tids[role]
        if (task := procfs.task(procfs.process_of(tid), tid)) is None:
            raise StagingError(f"{role} is gone")
        return task

    def perform(self, steps: Iterable[Step], phase: str) -> None:
        for step in steps:
            verb = type(step).__name__.lower()
            performer = self.tids.get(step.performer)  # none yet, if the engine is to start it
            cpus = tuple(sorted(os.sched_getaffinity(performer))) if performer else ()
            leaving = self.task(step.role) if isinstance(step, model.Exit) else None
            began = time.monotonic_ns()
            try:
                maps = self._carry_out(step)
            except OSError as error:
                raise StagingError(f"{verb} {step.role}: {error.strerror}") from None
            ended = time.monotonic_ns()
            task = leaving or self.task(step.role)
            times = getattr(step, "times", getattr(step, "milliseconds", 1))
            self.acts.append(
                Act(verb, step.role, step.performer, phase, task, began, ended, cpus, times, maps)
            )

    def workload_command(self, takes_steps: bool) -> list[str]:
        self._prepare(WORKLOAD)
        if not takes_steps:
            return [self.props.program(WORKLOAD), *actor.shell_actor(self._stage, WORKLOAD)]
        python, *arguments = python_command("actor", self._stage, WORKLOAD)
        link = f"{self.props.folder()}/{WORKLOAD}"
        os.symlink(python, link)
        return [link, *arguments]

    def has_reply(self) -> bool:
        return readable(self._replies)

    def greet_workload(self, began: int) -> None:
        """Take the first reply of the workload, which the recorder has just started."""
        tid = self.tids[WORKLOAD] = self._reply(WORKLOAD)
        task, maps = self.task(WORKLOAD), tuple(procfs.maps(tid, with_data=False))
        self.acts.append(
            Act("exec", WORKLOAD, WORKLOAD, "during", task, began, time.monotonic_ns(), maps=maps)
        )

    def _carry_out(self, step: Step) -> tuple[Mapping, ...]:
        role = step.role
        match step:
            case model.Process(parent=parent, namespaces=namespaces):
                _require(namespaces)
                self._give_birth(parent, "process", role, namespaces)
            case model.Thread(parent=parent):
                self._give_birth(parent, "thread", role)
            case model.Container() | model.Enter():
                self._start_in_container(step)
                return tuple(procfs.maps(self.tids[role], with_data=False))
            case model.Library() | model.Jit():
                return (self._load(step),)
            case model.Crowd():
                processes = step.processes_in_vm if self._in_vm else step.processes
                self._order(role, "crowd", processes, step.threads)
            case model.Rename(name=name, times=times):
                self._order(role, "rename", name, times)
            case model.Unshare(namespaces=namespaces):
                _require(namespaces)
                self._order(role, "unshare", namespaces)
            case model.Setns(namespace=kind, other=other):
                self._order(role, "setns", f"/proc/{self.tids[other]}/ns/{kind}")
            case model.Exec(name=name):
                self._order(role, "exec", self._stage, role, self.props.program(name))
                return tuple(procfs.maps(self.tids[role], with_data=False))
            case model.Exit():
                self.dismiss(role)
            case model.Map():
                return (self._map(step),)
            case model.Pin(cpu=cpu):
                if cpu not in os.sched_getaffinity(0):
                    raise LackingError(f"this machine has no CPU {cpu} to run on")
                os.sched_setaffinity(self.tids[role], {cpu})
            case model.Spin(milliseconds=milliseconds):
                self.spin(role, milliseconds)
                return tuple(procfs.maps(self.tids[role], with_data=False))
        return ()

    def spin(self, role: str, milliseconds: int) -> None:
        if role in self._rounds:
            self._order(role, "spin-in", milliseconds, self._rounds[role])
        else:
            self._order(role, "spin", milliseconds)

    def _give_birth(self, parent: str, verb: str, role: str, *arguments: object) -> None:
        self._prepare(role)
        elders = family(self.tids[parent]) if parent in self._contained else None
        self.tids[role] = self._order(parent, verb, self._stage, role, *arguments)
        if elders is not None:
            (self.tids[role],) = family(self.tids[parent]) - elders
            self._contained.add(role)

    def _start_in_container(self, step: model.Container | model.Enter) -> None:
        self._prepare(step.role)
        self._contained.add(step.role)
        if isinstance(step, model.Container):
            container, pid = step.role, self.containers.start(step)
        else:
            container, pid = step.container, self.containers.enter(step)
        waiting.until(lambda: self.has_reply() or not procfs.process_of(pid), self._patience)
        if not self.has_reply():
            raise StagingError(
                f"{step.role} did not start: {self.containers.last_words(container)}"
            )
        if procfs.nested_ids(pid)[-1:] != [self._reply(step.role)]:
            raise StagingError("the Docker engine is not in this process's pid namespace")
        self.tids[step.role] = pid

    def _load(self, step: model.Library | model.Jit) -> Mapping:
        tid, order = self.tids[step.role], partial(self._order, step.role)
        if isinstance(step, model.Library):
            functions = code.load_library(step, tid, order, self._stage)
        else:
            functions = code.load_jit(step, tid, order, self._stage)
        self.functions += functions
        self._rounds.setdefault(step.role, []).extend(
            (function.start, _HOT_ROUNDS >> rank) for rank, function in enumerate(functions)
        )
        return next(m for m in procfs.maps(tid, False) if m.start <= functions[0].start < m.end)

    def dismiss(self, role: str, status: int = 0) -> None:
        """Have an actor exit. The kernel has written its EXIT record by the time this returns."""
        task = self.task(role)
        os.write(self._orders[role], f"{status}\n".encode())

        def gone() -> bool:
            found = procfs.stat(task.pid, task.tid)
            return found is None or found[1][0] == "Z"

        if not waiting.until(gone, self._patience):
            raise StagingError(f"{role} did not exit")

    def _map(self, step: model.Map) -> Mapping:
        prop = self.props.backing(step)
        protection = sum(_PROTECTION[letter] for letter in step.protection)
        flags = prop.flags | (mmap.MAP_SHARED if step.shared else mmap.MAP_PRIVATE)
        length, offset = step.pages * prop.page, step.offset * prop.page
        start = self._order(
            step.role, "map", prop.path, length, protection, flags, offset, prop.page
        )
        for mapping in procfs.maps(self.tids[step.role], with_data=True):
            if mapping.start == start:
                return replace(mapping, generation=prop.generation, huge=prop.page > mmap.PAGESIZE)
        raise StagingError(f"/proc does not show the map that {step.role} made at {start:#x}")

    def _prepare(self, role: str) -> None:
        self._orders[role] = make_pipe(actor.orders_path(self._stage, role))

    def _order(self, role: str, *order: object) -> int:
        os.write(self._orders[role], json.dumps(order).encode())
        return self._reply(role)

    def _reply(self, role: str) -> int:
        if not readable(self._replies, self._patience):
            raise StagingError(f"{role} did not answer within {self._patience:.0f} s")
        outcome, value, *text = os.read(self._replies, 4096).decode().split(maxsplit=2)
        if outcome == "error":
            raise OSError(int(value), "".join(text).strip())
        return int(value)


def _require(namespaces: Iterable[str]) -> None:
    for kind in namespaces:
        if kind != "fs" and not os.path.exists(f"/proc/self/ns/{kind}"):
            raise LackingError(f"this kernel has no {kind} namespaces")
